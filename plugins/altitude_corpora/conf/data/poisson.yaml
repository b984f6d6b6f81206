_target_: altitude_corpora.poisson.poisson
task: classification
with_test: ${test}

train_size: 1000
test_size: 2000
length: 1000     # expected words in a document
topic_mean: 3.0  # the paper's "Exp(3)" could be this mean, or this rate: topic_mean=0.3333
seed: ${seed}

_target_: altitude_corpora.poisson.poisson
task: classification
with_test: ${test}

train_size: 1000
test_size: 2000
length: 1000     # expected words in a document
topic_mean: 0.3333  # the paper's "Exp(3)", read as a rate; read as a mean it is 3
shuffle: false   # the model has only counts. In a random order, each phrase is a feature of pure noise
seed: ${seed}

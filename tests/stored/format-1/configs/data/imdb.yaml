_target_: altitude_corpora.classification.imdb
task: classification
with_test: ${test}
limits: ${limits}

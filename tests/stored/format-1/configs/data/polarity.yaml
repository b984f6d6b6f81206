_target_: altitude_corpora.classification.polarity
task: classification
with_test: ${test}
limits: ${limits}

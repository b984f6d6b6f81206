_target_: altitude_corpora.classification.banking77
task: classification
with_test: ${test}

_target_: altitude_encoder.sqlite.query
task: classification
with_test: ${test}

path: ???
train_query: SELECT text, label FROM documents
test_query: null

model:
  _target_: altitude_plugin_bow.learner.BagOfWordsLearner
  task: classification
  epochs: 20
  learning_rate: 0.02
  batch_size: 64
data:
  _target_: framework.tasks.files.read_splits
  task: classification
  with_test: true
  limits:
    document_characters: null
    token_characters: null
    classes: null
    unpacked_bytes: null
    compression_ratio: null
  train: topics.jsonl
  val: null
  test: null
  format: null
  encoding: null
  delimiter: null
  quoted: null
  sheet: null
  header: null
  text_column: null
  label_column: null
  group_column: null
  label_separator: null
  skip_unlabelled: false
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: null
  enable_progress_bar: true
logger: {}
callbacks: {}
split:
  val_fraction: 0.1
  train_fraction: 1.0
  folds: 5
  fold: null
  cross_validate: auto
limits:
  document_characters: null
  token_characters: null
  classes: null
  unpacked_bytes: null
  compression_ratio: null
seed: 0
test: true
refit: auto
report: false
preprocess: null
teacher: null
unlabelled: null
output_dir: interrupted/bow
overwrite: false
resume: null

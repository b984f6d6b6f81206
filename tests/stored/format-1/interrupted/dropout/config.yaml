model:
  _target_: altitude_dropout.learner.DropoutLearner
  task: classification
  dropout_rate: null
  dropout_path:
  - 0.95
  - 0.9
  - 0.8
  - 0.6
  - 0.4
  - 0.2
  - 0.0
  noise: binomial
  method: marginalized
  l2: null
  nb_power: null
  class_weight: null
  recalibrate: true
  calibrate: true
  word_ngrams: null
  char_ngrams: null
  pair_window: null
  counts: null
  min_count: null
  length_power: 0.5
  epochs: 100
  tolerance: 0.02
  patience: null
  learning_rate: 0.03
  batch_size: 256
data:
  _target_: framework.formats.examples.read_splits
  task: classification
  with_test: true
  limits:
    document_characters: null
    token_characters: null
    classes: null
    unpacked_bytes: null
  train: topics.jsonl
  val: null
  test: null
  format: null
  encoding: null
  delimiter: null
  sheet: null
  header: null
  text_column: null
  label_column: null
  label_separator: null
  skip_unlabelled: false
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: null
  enable_progress_bar: true
logger: {}
split:
  val_fraction: 0.1
  train_fraction: 1.0
  folds: 5
  fold: null
limits:
  document_characters: null
  token_characters: null
  classes: null
  unpacked_bytes: null
seed: 0
test: true
refit: auto
report: false
preprocess: null
output_dir: interrupted/dropout
overwrite: false
resume: null

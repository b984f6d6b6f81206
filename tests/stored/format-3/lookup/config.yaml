model:
  _target_: altitude_lookup.LookupLearner
  task: normalization
data:
  _target_: altitude_corpora.chat.chat_sample
  task: normalization
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: null
  enable_progress_bar: true
  num_workers: null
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
report_full_text: false
preprocess: null
teacher: null
unlabelled: null
classes: null
output_dir: lookup
overwrite: false
resume: null
rerun: null
init_from: null

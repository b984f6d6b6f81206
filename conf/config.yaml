defaults:
  - _self_
  - model: dropout
  - data: poisson
  - trainer: auto
  - logger: wandb
  - callbacks: none
  - launcher: null
  - sweeper: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
output_dir: null  # null: a new folder under runs/
overwrite: false  # replace a model that output_dir already holds
resume: null      # a run's folder, to go on from its checkpoints
rerun: null       # a run's folder, to repeat it with its settings
init_from: null   # a run's folder or a checkpoint, whose weights each stage starts from
preprocess: null  # a saved normalizer, to run before the classifier and be saved inside it
teacher: null     # a saved classifier, which labels the unlabelled texts for the model to learn from
unlabelled: null  # a file of texts without labels, or several
classes: null     # a file with the columns label and description, to learn from the classes' names
test: true        # false leaves the test split unread
report: true      # write report.html, and send its tables to the logger
report_full_text: false  # true: reports quote addresses and long numbers unmasked
refit: auto       # train on validation data too, at the end; auto: if it was held out from training data

split:
  val_fraction: 0.1    # held out when the data has no validation split
  train_fraction: 1.0  # less draws a learning curve
  folds: 5
  fold: null           # 0 to folds - 1: validate on this fold of the training split
  cross_validate: auto # score on all the folds; auto: if the held-out part would be too small

limits:  # null: the default in docs/reference/data-formats.md
  document_characters: null
  token_characters: null
  classes: null
  unpacked_bytes: null
  compression_ratio: null

hydra:
  # A job makes its own folder, once its settings have been checked.
  output_subdir: null
  run:
    dir: .
  job:
    name: train
    chdir: false
  help:
    template: |
      Train a model:  altitude train [GROUP=OPTION ...] [KEY=VALUE ...] [-m]

        altitude train model=dropout data=file data.train=reviews.csv
        altitude train model=ranker data=file data.train=chat.norm
        altitude train -m model.dropout_rate=0,0.5,0.9 seed=1,2,3

      Groups and their options:

      $APP_CONFIG_GROUPS
      Settings, for the options chosen:

      $CONFIG

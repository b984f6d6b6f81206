hydra:
  run:
    dir: .
  sweep:
    dir: sweep
    subdir: ${hydra.job.num}
  launcher:
    _target_: hydra._internal.core_plugins.basic_launcher.BasicLauncher
  sweeper:
    _target_: hydra._internal.core_plugins.basic_sweeper.BasicSweeper
    max_batch_size: null
    params: null
  help:
    app_name: ${hydra.job.name}
    header: '${hydra.help.app_name} is powered by Hydra.

      '
    footer: 'Powered by Hydra (https://hydra.cc)

      Use --hydra-help to view Hydra specific help

      '
    template: "Train a model:  altitude train [GROUP=OPTION ...] [KEY=VALUE ...] [-m]\n\
      \n  altitude train model=dropout data=file data.train=reviews.csv\n  altitude\
      \ train model=ranker data=file data.train=chat.norm\n  altitude train -m model.dropout_rate=0,0.5,0.9\
      \ seed=1,2,3\n\nGroups and their options:\n\n$APP_CONFIG_GROUPS\nSettings, for\
      \ the options chosen:\n\n$CONFIG\n"
  hydra_help:
    template: 'Hydra (${hydra.runtime.version})

      See https://hydra.cc for more info.


      == Flags ==

      $FLAGS_HELP


      == Configuration groups ==

      Compose your configuration from those groups (For example, append hydra/job_logging=disabled
      to command line)


      $HYDRA_CONFIG_GROUPS


      Use ''--cfg hydra'' to Show the Hydra config.

      '
    hydra_help: ???
  hydra_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  job_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  env: {}
  mode: MULTIRUN
  searchpath: []
  callbacks: {}
  output_subdir: null
  overrides:
    hydra:
    - hydra.sweep.dir='sweep'
    - hydra.mode=MULTIRUN
    task:
    - model=naive_bayes
    - data=file
    - data.train=topics.jsonl
    - logger=none
    - report=false
    - seed=1,2
  job:
    name: train
    chdir: false
    override_dirname: data.train=topics.jsonl,data=file,logger=none,model=naive_bayes,report=false,seed=1,2
    id: ???
    num: ???
    config_name: config
    env_set: {}
    env_copy: []
    config:
      override_dirname:
        kv_sep: '='
        item_sep: ','
        exclude_keys: []
  runtime:
    version: 1.3.8
    version_base: '1.3'
    cwd: .
    config_sources:
    - path: hydra.conf
      schema: pkg
      provider: hydra
    - path: altitude_conf
      schema: pkg
      provider: main
    - path: bow/altitude_plugin_bow/conf
      schema: file
      provider: bow
    - path: plugins/altitude_corpora/conf
      schema: file
      provider: corpora
    - path: plugins/altitude_dropout/conf
      schema: file
      provider: dropout
    - path: plugins/altitude_embedding/conf
      schema: file
      provider: embedding
    - path: plugins/altitude_llm/conf
      schema: file
      provider: llm
    - path: plugins/altitude_lookup/conf
      schema: file
      provider: lookup
    - path: plugins/altitude_normalizer/conf
      schema: file
      provider: normalizer
    - path: plugins/altitude_ranker/conf
      schema: file
      provider: ranker
    - path: ''
      schema: structured
      provider: schema
    output_dir: ???
    choices:
      experiment: null
      sweeper: null
      launcher: null
      callbacks: none
      logger: none
      trainer: auto
      data: file
      model: naive_bayes
      hydra/env: default
      hydra/callbacks: null
      hydra/job_logging: none
      hydra/hydra_logging: none
      hydra/hydra_help: default
      hydra/help: default
      hydra/sweeper: basic
      hydra/launcher: basic
      hydra/output: default
  verbose: false
seed: 0
output_dir: null
overwrite: false
resume: null
rerun: null
init_from: null
preprocess: null
teacher: null
unlabelled: null
classes: null
test: true
report: false
report_full_text: false
refit: auto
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
model:
  _target_: altitude_dropout.naive_bayes.NaiveBayesLearner
  task: classification
  smoothing: 1.0
  class_weight: balanced
  recalibrate: false
  calibrate: true
  word_ngrams: 1
  char_ngrams: 0
  counts: true
  min_count: 1
data:
  _target_: framework.tasks.files.read_splits
  task: ${model.task}
  with_test: ${test}
  limits: ${limits}
  train: topics.jsonl
  val: null
  test: null
  format: null
  encoding: null
  delimiter: null
  quoted: null
  sheet: null
  header: null
  skip_rows: null
  text_column: null
  label_column: null
  group_column: null
  time_column: null
  split_column: null
  label_separator: null
  skip_unlabelled: false
trainer:
  accelerator: auto
  devices: 1
  precision: 32-true
  max_epochs: null
  enable_progress_bar: true
  num_workers: null
logger: {}
callbacks: {}

# The paper's pipeline at a laptop's size. experiment=normalizer_paper has the published one.
_target_: altitude_normalizer.learner.PipelineLearner
task: normalization

window: 25
embedding: 25
normalizer:
  layers: 2
  units: 512
  dropout_rate: 0.2
  learning_rate: 0.004      # with one hidden layer; three times this with none, half with more
  repeats: 6                # how often an epoch shows a token that changes
  pretrain_epochs: [2, 14]  # with no hidden layer, with one, ...
  epochs: 6
  refit_epochs: 5
flagger:
  layers: 2
  units: 512
  dropout_rate: 0.1
  learning_rate: 0.003
  repeats: 4
  pretrain_epochs: [2, 18]
  epochs: 8
  refit_epochs: 6

use_flagger: true
use_conformer: true
pretrain: true
threshold: 0.5        # a token is flagged above this probability
min_confidence: 0.3   # a flagged token stays if the normalizer is less sure of its output; 0: the paper
max_distance: 1       # or if no gold spelling is this near to that output; null: the paper

distinct_pairs: true  # false: every token in every epoch
batch_size: 256
anneal: true          # lower the learning rate to 0 over each stage
patience: 6           # epochs without gain on validation that end fine-tuning

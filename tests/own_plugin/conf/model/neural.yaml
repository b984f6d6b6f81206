defaults:
  - template
  - _self_

_target_: own_plugin.learners.NeuralLearner

width: null

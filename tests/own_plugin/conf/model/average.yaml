defaults:
  - linear@members.first
  - linear@members.second
  - naive_bayes@members.bayes
  - _self_

_target_: own_plugin.learners.AverageLearner
task: classification

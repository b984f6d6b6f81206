# @package _global_
# model=embedding learns from the labels, and teaches plain n-grams on the unlabelled texts:
#   altitude train experiment=distilled data=file data.train=few.csv unlabelled=pool.csv
# The teacher's settings are under `teacher.`, and the student's under `model.`.
defaults:
  - /model@teacher: embedding
  - override /model: dropout
  - _self_

teacher:
  teaches: true

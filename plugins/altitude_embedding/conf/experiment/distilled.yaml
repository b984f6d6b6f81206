# @package _global_
# model=embedding learns from labels or class names, and teaches plain n-grams on unlabelled texts:
#   altitude train experiment=distilled classes=classes.csv unlabelled=pool.csv
#   altitude train experiment=distilled data=file data.train=few.csv unlabelled=pool.csv
# The teacher's settings are under `teacher.`, and the student's under `model.`.
defaults:
  - /model@teacher: embedding
  - override /model: dropout
  - override /data: file
  - _self_

teacher:
  teaches: true

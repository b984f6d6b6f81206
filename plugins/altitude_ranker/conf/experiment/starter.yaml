# @package _global_
# A normalizer without labelled data or a download, for any language of wordfreq:
#   altitude train experiment=starter model.language=de unlabelled=chat.txt
# It learns from made-up and model-written sentences, so its validation scores are no evidence.
defaults:
  - override /model: ranker
  - override /data: starter

model:
  language: en
  generated: 4000
  folds: 4
  # Most made-up tokens change, so the gate is far too ready; and their edits are plain ones.
  gate: 0.35
  beam: 8
  threshold: 0.6
  text_threshold: 0.6

# @package _global_
# A normalizer without labelled data or a download, for any language of wordfreq:
#   altitude train experiment=starter model.language=de unlabelled=chat.txt
# It learns from made-up and model-written sentences, and so reports no scores.
defaults:
  - override /model: ranker
  - override /data: starter

model:
  language: en
  generated: 4000
  folds: 4
  real_word_errors: true
  # Most made-up tokens change, so the gate is too ready; and their edits are plain ones.
  gate: 0.15
  beam: 8
  quick_search: true
  # A word that is surely wrong gets its likeliest spelling, even if others are close.
  threshold: 0.35
  text_threshold: 0.35
  least_odds: 1.5
  # A network learns made-up sentences too well, and then does worse on real ones.
  network_share: 0

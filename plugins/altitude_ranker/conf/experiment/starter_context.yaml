# @package _global_
# The starter, with a pretrained model that reads the context of doubtful words:
#   altitude train experiment=starter_context
# Training needs the extra `embedding` and downloads 270 MB. Predicting needs only the extra `onnx`.
defaults:
  - starter

model:
  context: distilbert/distilbert-base-uncased
  quick_search: false  # context can argue for a candidate that the spelling makes unlikely

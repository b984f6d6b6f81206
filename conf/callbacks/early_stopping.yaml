# Ends a stage at its current weights. A model's own `patience` goes back to the best ones.
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val/f1
  mode: ${altitude.mode:${.monitor}}  # min for a name that ends in loss or error, else max
  patience: 3

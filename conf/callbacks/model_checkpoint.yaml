# Checkpoints for your own use, under checkpoints/STAGE/. Resuming doesn't need them.
model_checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  dirpath: null
  monitor: null  # null: the latest
  mode: ${altitude.mode:${.monitor}}  # min for a name that ends in loss or error, else max
  save_top_k: 1

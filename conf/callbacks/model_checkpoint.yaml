# Also keep the best checkpoints, in the run's checkpoints/
model_checkpoint:
  _target_: pytorch_lightning.callbacks.ModelCheckpoint
  monitor: auto  # the main validation score, with its mode
  save_top_k: 3

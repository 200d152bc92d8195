# Stop when a logged value ceases to improve
early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: auto  # the main validation score, with its mode
  patience: 3
  min_delta: 0.0

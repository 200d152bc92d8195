# Log each parameter group's learning rate
lr_monitor:
  _target_: pytorch_lightning.callbacks.LearningRateMonitor

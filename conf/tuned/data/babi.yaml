# @package _global_
data:
  batch_size: 32

optimizer:
  lr_decay: 1.0

trainer:
  max_epochs: ${unless_max_steps:40}
  patience: 15

# @package _global_
data:
  batch_size: 32

optimizer:
  lr_decay: 0.9

trainer:
  max_epochs: ${unless_max_steps:30}
  patience: 8

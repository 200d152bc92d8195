# @package _global_
data:
  batch_size: 32

trainer:
  max_epochs: ${unless_max_steps:1}
  val_check_interval: 125

usual_model: ntm

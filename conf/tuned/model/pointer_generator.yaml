# @package _global_
trainer:
  max_epochs: ${unless_max_steps:3}
  gradient_clip_val: 2.0

# @package _global_
embedding:
  width: 64

trainer:
  max_epochs: ${unless_max_steps:3}
  gradient_clip_val: 5.0

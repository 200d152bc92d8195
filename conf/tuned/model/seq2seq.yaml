# @package _global_
embedding:
  width: 50
  scale: 1.0

optimizer:
  lr_decay: 1.0

trainer:
  gradient_clip_val: 5.0

# @package _global_
embedding:
  width: 50
  scale: 3.0  # smaller vectors leave character recall on its plateau for longer

optimizer:
  lr_decay: 1.0

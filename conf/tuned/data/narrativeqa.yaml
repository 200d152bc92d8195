# @package _global_
data:
  batch_size: 24

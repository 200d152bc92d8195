# @package _global_
# Time each part of fifty steps with Lightning's profiler
data:
  limit: 4096
  evaluation_limit: 256

trainer:
  profiler: simple  # or advanced, pytorch
  max_epochs: null
  max_steps: 50

score_test: false

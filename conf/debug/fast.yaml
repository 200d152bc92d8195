# @package _global_
# A smoke test: a few steps on a sample, scored on samples
data:
  limit: 256
  evaluation_limit: 64

trainer:
  max_epochs: null
  max_steps: 3

# @package _global_
# Repeat a sequence of bit vectors (Graves et al. 2014); generated
data:
  _target_: qa_zoo.data.sources.copying.Copy
  name: copy
  min_length: 1
  max_length: 20
  bits: 8
  train_size: 32000
  evaluation_size: 1000
  seed: 0

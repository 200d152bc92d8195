# @package _global_
embedding:
  vocabulary_size: 30000
  width: 64
  word_dropout: 0.1

data:
  batch_size: 20

optimizer:
  lr: 0.001

# @package _global_
embedding:
  vocabulary_size: 30000
  width: 64
  word_dropout: 0.1

data:
  batch_size: 24

optimizer:
  lr: 0.002
  lr_decay_after: 3

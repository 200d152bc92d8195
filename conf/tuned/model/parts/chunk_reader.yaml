# @package _global_
embedding:
  vocabulary_size: 30000
  width: 64
  word_dropout: 0.1

optimizer:
  lr_decay_after: 3

trainer:
  max_epochs: ${unless_max_steps:4}

# @package _global_
embedding:
  word_dropout: 0.45

optimizer:
  lr: 0.002

trainer:
  max_epochs: ${unless_max_steps:3}

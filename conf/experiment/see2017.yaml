# @package _global_
# The pointer-generator with coverage at the size of See et al., in our reconstruction: Adam, as Guo et al. train it
defaults:
  - override /model: pointer_generator
  - override /data: cnn_dailymail

recipe: see2017
model:
  hidden: 256
  dropout: 0.0
  generates: null
  coverage_from: 230000
  coverage_lr: 0.0001
  min_length: 35
  no_repeat_ngram_size: 0
embedding: {vocabulary_size: 50000, word_dropout: 0.0}
optimizer: {lr: 0.001, lr_decay: 1.0, averaging: 0.0}
trainer: {max_epochs: null, max_steps: 233000}

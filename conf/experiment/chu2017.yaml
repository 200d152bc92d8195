# @package _global_
# LAMBADA as Chu et al. trained for it, in our reconstruction: their cutting rule, and no weight averaging
defaults:
  - override /data: lambada

recipe: chu2017
task: {continued: false}
data: {rule: chu, batch_size: 32}
embedding: {word_dropout: 0.0}
optimizer: {lr: 0.001, lr_decay: 1.0, averaging: 0.0}
trainer: {max_epochs: 10}

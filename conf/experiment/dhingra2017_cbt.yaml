# @package _global_
# The Gated Attention Reader with its authors' settings for the Children's Book Test
defaults:
  - override /embedding: glove
  - override /model: gated_attention
  - override /data: cbt

recipe: dhingra2017_cbt
task: {continued: false}
model: {hidden: 128, dropout: 0.4, question_match: true, features: false}
embedding: {word_dropout: 0.0, width: 100, vocabulary_size: 1000000, scale: 1.0, freeze: true, characters: true}
optimizer: {lr: 0.0005, lr_decay: 0.5, lr_decay_after: 3, averaging: 0.0}
trainer: {max_epochs: 10}

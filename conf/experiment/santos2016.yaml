# @package _global_
# AP-CNN with the sizes and the optimiser of a public reimplementation, and no match features
defaults:
  - override /optimizer: sgd
  - override /embedding: glove
  - override /model: ap_cnn
  - override /data: wikiqa

recipe: santos2016
model: {hidden: 400, features: [], dropout: 0.0}
embedding: {word_dropout: 0.0, width: 100, vocabulary_size: 1000000}
optimizer: {lr: 1.1, lr_decay: 0.8, lr_decay_after: 1}
trainer: {max_epochs: 20}

# @package _global_
# The Stanford Reader with its authors' settings for CNN; for Daily Mail add data=dailymail_cloze
defaults:
  - override /optimizer: sgd
  - override /embedding: glove
  - override /model: stanford
  - override /data: cnn_cloze

recipe: chen2016
model: {hidden: 128, dropout: 0.2, features: false, output: table}
embedding: {word_dropout: 0.0, width: 100, vocabulary_size: 50000}
trainer: {max_epochs: 30, patience: 5}

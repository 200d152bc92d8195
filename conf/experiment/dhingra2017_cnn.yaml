# @package _global_
# The Gated Attention Reader with its authors' settings for CNN; for Daily Mail add data= and model.dropout=0.1
defaults:
  - override /embedding: glove
  - override /model: gated_attention
  - override /data: cnn_cloze

recipe: dhingra2017_cnn
task: {continued: false}
model: {hidden: 256, dropout: 0.2, question_match: false, features: false}
embedding: {word_dropout: 0.0, width: 100, vocabulary_size: 1000000, scale: 1.0}
optimizer: {lr: 0.0005, lr_decay: 0.5, lr_decay_after: 3, averaging: 0.0}
trainer: {max_epochs: 10}

# @package _global_
# The Attention Sum Reader with its authors' sizes and optimiser; add data=cbt, cnn_cloze or dailymail_cloze
defaults:
  - override /model: attention_sum

recipe: kadlec2016
model: {hidden: 384, dropout: 0.0, features: false}
embedding: {word_dropout: 0.0, width: 384, vocabulary_size: 1000000}
optimizer: {lr: 0.001, lr_decay: 1.0, averaging: 0.0}
data: {batch_size: 32}
trainer: {max_epochs: null, patience: 2}

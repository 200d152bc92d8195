# @package _global_
# The Dynamic Chunk Reader as its paper has it, in our reconstruction (extra: spacy); or add model=dynamic_chunk_v2
defaults:
  - override /embedding: glove
  - override /model: dynamic_chunk
  - override /data: squad

recipe: yu2016
model:
  hidden: 300
  features: [word, lemma, capital, pos, entity]
  attention: dot
  product: false
  align: false
  inner_dropout: 0.0
  init: 0.01
task: {max_length: 10, tagger: en_core_web_sm}
embedding: {word_dropout: 0.0, width: 300, dimensions: 300, vocabulary_size: 1000000, freeze: true}
data: {batch_size: 180}
optimizer: {lr: 0.001, lr_decay: 1.0, averaging: 0.0}
trainer: {max_epochs: 30, patience: 10}

# @package _global_
# The HotpotQA baseline with its authors' sizes and optimiser
defaults:
  - override /optimizer: sgd
  - override /embedding: glove
  - override /model: hotpot_baseline
  - override /data: hotpotqa

recipe: yang2018
model: {dropout: 0.0, features: [], links: false, balanced: false, fact_weight: 1.0, threshold: 0.3}
task: {label: first}
embedding: {word_dropout: 0.0, width: 300, dimensions: 300, vocabulary_size: 1000000, freeze: true, characters: cnn}
optimizer: {lr: 0.1, lr_decay: 0.5, lr_decay_after: 5}
trainer: {max_epochs: 12, val_check_interval: 1000, gradient_clip_val: 0}

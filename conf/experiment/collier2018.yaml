# @package _global_
# The Neural Turing Machine with Collier and Beel's settings for copy; for recall add data=associative_recall
defaults:
  - override /model: ntm
  - override /data: copy

recipe: collier2018
model: {primed: false}
optimizer: {lr: 0.001, averaging: 0.0}
data: {train_size: 250000}
trainer: {max_epochs: 4, val_check_interval: 250, gradient_clip_val: 50.0}  # a million sequences

# @package _global_
# The Neural Turing Machine on copy with its authors' settings as we recall them; add model=ntm_hidden for a variant
defaults:
  - override /optimizer: rmsprop
  - override /model: ntm
  - override /data: copy

recipe: graves2014_copy
model: {primed: false}
data: {batch_size: 1, train_size: 200000}
trainer: {max_epochs: 1, val_check_interval: 2000}  # They clip each element at 10, and we the norm.

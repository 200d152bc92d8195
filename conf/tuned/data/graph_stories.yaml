# @package _global_
data:
  batch_size: 32

embedding:
  vocabulary_size: 32  # leaves the concepts unseen in training, as they are in validation and test

usual_model: mhpgm

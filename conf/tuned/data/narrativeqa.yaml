# @package _global_
data:
  batch_size: 24

usual_model: mhpgm

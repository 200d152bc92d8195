# @package _global_
data:
  batch_size: 16

usual_model: pointer_generator

# @package _global_
data:
  batch_size: 256

usual_model: pointer_generator

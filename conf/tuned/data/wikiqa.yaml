# @package _global_
optimizer:
  lr_decay: 1.0

trainer:
  max_epochs: ${unless_max_steps:6}

usual_model: ap_cnn

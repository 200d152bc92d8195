# @package _global_
# What suits a pretrained model holds on any data, so this folder comes after tuned/data.
data:
  batch_size: 16

optimizer:
  _target_: torch.optim.AdamW
  lr: 3.0e-5
  weight_decay: 0.01

scheduler:
  _target_: qa_zoo.readers.schedulers.LinearDecay
  warmup_steps: 0.1

trainer:
  max_epochs: ${unless_max_steps:2}
  gradient_clip_val: 1.0

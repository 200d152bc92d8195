# @package _global_
# Train on one batch again and again; the loss should fall to nearly zero
data:
  limit: 256
  evaluation_limit: 64

optimizer:
  averaging: 0.0

scheduler:
  _target_: qa_zoo.readers.schedulers.ConstantRate
  warmup_steps: 0

trainer:
  overfit_batches: 1
  max_epochs: ${unless_max_steps:100}
  val_check_interval: 20
  log_every_n_steps: 1
  patience: null

score_test: false

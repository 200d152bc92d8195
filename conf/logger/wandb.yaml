# Weights & Biases: config, curves, scores, sample predictions and the model
wandb:  # any further key goes to Lightning's WandbLogger
  _target_: qa_zoo.training.loggers.WandbRunLogger

project: qa_zoo
entity: null
group: null  # a sweep sets it to its folder's name
offline: false  # true, like WANDB_MODE=offline, needs no account

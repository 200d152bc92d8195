# Weights & Biases: config, curves, scores, sample predictions and the model
_target_: qa_zoo.training.tracking.Wandb
name: wandb
project: qa_zoo
entity: null
group: null  # a sweep sets it to its folder's name
offline: false  # true, like WANDB_MODE=offline, needs no account

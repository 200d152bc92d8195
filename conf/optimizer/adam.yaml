# Adam, with a stepped learning rate and weight averaging
_target_: torch.optim.Adam
lr: 0.003
lr_decay: 0.5  # applied after each epoch ...
lr_decay_after: 2  # ... from this one on
averaging: 0.999  # decay of the running average that is validated and saved; 0 for none
weight_decay: 0.0

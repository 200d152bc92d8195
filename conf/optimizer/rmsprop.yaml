# RMSProp with momentum
_target_: torch.optim.RMSprop
lr: 0.0001
weight_decay: 0.0
lr_decay: 1.0
lr_decay_after: 1
averaging: 0.0
alpha: 0.95  # decay of the gradient's running moments
momentum: 0.9
centered: true  # divide by the deviation rather than the root mean square, as in Graves 2013
eps: 0.0001

# Plain stochastic gradient descent
_target_: torch.optim.SGD
lr: 0.1
weight_decay: 0.0
lr_decay: 1.0
lr_decay_after: 1
averaging: 0.0
momentum: 0.0

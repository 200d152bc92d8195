# Adam with decoupled weight decay, at the same rate; the default for transformers
_target_: torch.optim.AdamW
weight_decay: 0.01

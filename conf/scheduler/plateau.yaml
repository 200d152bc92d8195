# Lower the rate when the validation score stops improving
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
factor: 0.5
patience: 1  # in epochs
warmup_steps: 0

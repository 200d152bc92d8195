# Adam, at the rate that is tuned for the model and the data; the default for all but transformers
_target_: torch.optim.Adam
weight_decay: 0.0

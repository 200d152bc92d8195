# Multiply the rate by optimizer.lr_decay after each epoch; the default for all but transformers
_target_: qa_zoo.readers.schedulers.EpochDecay
warmup_steps: 0

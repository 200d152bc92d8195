# A constant rate
_target_: qa_zoo.readers.schedulers.ConstantRate
warmup_steps: 0

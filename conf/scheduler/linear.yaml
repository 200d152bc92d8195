# Warm up, then fall in a straight line to zero; the default for transformers
_target_: qa_zoo.readers.schedulers.LinearDecay
warmup_steps: 0.1  # below 1, a share of all steps

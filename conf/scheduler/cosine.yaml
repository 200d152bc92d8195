# Warm up, then fall to zero along half a cosine
_target_: qa_zoo.readers.schedulers.CosineDecay
warmup_steps: 0.1  # below 1, a share of all steps

# Distributed data parallel: every GPU, or as many CPU processes as trainer.devices says
defaults:
  - auto

devices: auto

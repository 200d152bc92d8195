# The CPU, even if there is a GPU
defaults:
  - auto

accelerator: cpu

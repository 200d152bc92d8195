# One GPU
defaults:
  - auto

accelerator: cuda

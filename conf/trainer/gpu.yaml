# One GPU
accelerator: cuda

"""From a command line to a resolved config. Nothing here imports PyTorch."""

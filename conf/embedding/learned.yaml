# Word vectors learned from scratch
name: learned

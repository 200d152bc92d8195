# @package _global_
defaults:
  - pointer_generator

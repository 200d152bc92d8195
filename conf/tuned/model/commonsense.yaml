# @package _global_
defaults:
  - mhpgm

# @package _global_
defaults:
  - ntm

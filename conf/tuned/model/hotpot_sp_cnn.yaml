# @package _global_
defaults:
  - parts/hotpot

# @package _global_
defaults:
  - parts/chunk_reader

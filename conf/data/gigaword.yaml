# @package _global_
# Gigaword's first sentences and their headlines (Rush et al. 2015); local files only
data:
  _target_: qa_zoo.data.sources.gigaword.Gigaword
  name: gigaword
  validation_size: 2000  # of 189,651; null takes all

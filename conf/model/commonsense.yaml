# @package _global_
# MHPGM with ConceptNet paths and the NOIC cell (Bauer et al. 2018), at a size for CPUs
defaults:
  - mhpgm

model:
  _target_: qa_zoo.readers.generative.commonsense.Commonsense
  name: commonsense

task:
  stop_words: null  # by default the data set's own, or else the commonest training words
  rule: code  # whose scores prune the paths; or paper
  max_paths: 40
  max_path: 16  # in tokens
  path_seed: 0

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

published:
  narrativeqa:
    test: {bleu_1: 48.44, bleu_4: 24.01, meteor: 21.76, rouge_l: 50.15, cider: 178.95}
  wikihop:
    validation: {accuracy: 58.5}
    test: {accuracy: 57.9}

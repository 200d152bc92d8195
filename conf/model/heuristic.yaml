# @package _global_
# Baselines that pick a word of the passage by a rule; nothing to train
model:
  _target_: qa_zoo.readers.cloze.heuristic.HeuristicReader
  name: heuristic
  rule: most_frequent  # or random, first, last

task:
  stop_words: false

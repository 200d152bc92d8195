# @package _global_
# SQuAD's questions, each with its paragraph and distractors from the same article
data:
  _target_: qa_zoo.data.sources.squad_passages.SquadPassages
  name: squad_passages
  hub: rajpurkar/squad
  revision: null
  passages: 5
  every: 1  # keep one validation question in this many

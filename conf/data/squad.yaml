# @package _global_
# SQuAD 1.1 (Rajpurkar et al. 2016): the answer is a stretch of a Wikipedia paragraph
data:
  _target_: qa_zoo.data.sources.squad.Squad
  name: squad
  hub: rajpurkar/squad
  revision: null

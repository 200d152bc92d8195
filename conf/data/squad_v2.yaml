# @package _global_
# SQuAD 2.0 (Rajpurkar et al. 2018): some questions have no answer
data:
  _target_: qa_zoo.data.sources.squad.SquadV2
  name: squad_v2
  hub: rajpurkar/squad_v2
  revision: null
  unanswerable: true

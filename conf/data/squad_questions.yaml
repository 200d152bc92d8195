# @package _global_
# Question generation from SQuAD's sentences, on the split of Du et al. 2017; local files only
data:
  _target_: qa_zoo.data.sources.squad_questions.SquadQuestions
  name: squad_questions
  squad: null  # SQuAD 1.1, from which pairs are made if there is no src-train.txt; by default $QA_ZOO_DATA/squad
  squad_hub: rajpurkar/squad

# @package _global_
# WikiHop at the sizes of Bauer et al., but for ELMo: add embedding=transformer; model=mhpgm leaves out NOIC
defaults:
  - bauer2018_narrativeqa
  - override /data: wikihop

recipe: bauer2018_wikihop
task: {max_passage: 1300, max_question: 8, max_answer: 4}

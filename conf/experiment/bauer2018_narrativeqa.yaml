# @package _global_
# NarrativeQA at the sizes of Bauer et al., but for ELMo: add embedding=transformer; model=mhpgm leaves out NOIC
defaults:
  - override /model: commonsense
  - override /data: narrativeqa

recipe: bauer2018_narrativeqa
model: {hidden: 128, hops: 3, dropout: 0.2, gate: squashed, question_match: false, generates: null}
task: {max_passage: 1000, max_question: 37, max_answer: 15, keep: first}
embedding: {width: 256, vocabulary_size: 40000, word_dropout: 0.0}  # the paper keeps words seen 20 times
optimizer: {lr: 0.001, lr_decay: 1.0, averaging: 0.0}
trainer: {max_epochs: 20, val_check_interval: 500}

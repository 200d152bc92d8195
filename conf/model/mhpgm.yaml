# @package _global_
# Multi-Hop Pointer-Generator Model (Bauer et al. 2018), at a size for CPUs
model:
  _target_: qa_zoo.readers.generative.mhpgm.Mhpgm
  name: mhpgm
  hidden: 32
  hops: 2
  dropout: 0.2
  self_attention: true
  gate: plain  # or squashed, as in the authors' code
  question_match: true  # tell the first hop which words are in the question
  generates: 1000  # the commonest words; others can only be copied. null for the whole vocabulary
  beam: 1
  min_length: 0
  no_repeat_ngram_size: 0

task:
  max_passage: 128  # in tokens
  max_question: 37
  max_answer: 15
  keep: relevant  # of a longer passage: the sentences that match the question best; or first

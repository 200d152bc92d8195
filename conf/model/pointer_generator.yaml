# @package _global_
# Pointer-generator network with coverage (See et al. 2017)
model:
  _target_: qa_zoo.readers.generative.pointer_generator.PointerGenerator
  name: pointer_generator
  hidden: 128
  layers: 1  # 2 is the baseline of Guo et al. 2018
  dropout: 0.2
  generates: 2000  # the commonest words; others can only be copied. null for the whole vocabulary
  coverage_from: null  # the number of steps after which training goes on with coverage
  coverage_weight: 1.0
  coverage_lr: null  # the learning rate from then on
  beam: 4
  min_length: auto  # in words; auto follows the training references
  no_repeat_ngram_size: auto  # 0 allows repeats; auto is 3, or more if the training references repeat themselves

task:
  max_passage: 400  # in tokens
  max_question: 37
  max_answer: 100
  keep: first  # of a longer passage; or relevant: the sentences that match the question best

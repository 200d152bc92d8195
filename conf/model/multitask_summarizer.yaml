# @package _global_
# Summarisation, softly tied to question and entailment generation (Guo et al. 2018)
defaults:
  - pointer_generator

model:
  _target_: qa_zoo.readers.generative.multitask.MultitaskSummarizer
  name: multitask_summarizer
  layers: 2
  skills: [summary, question, entailment]  # the first is trained on `data`, the others on `auxiliary`
  mixing: "4:3:3"  # steps of each in turn; 3:2 leaves out the last, and 3:0:2 the second
  sharing: soft  # or hard, none
  gamma: 1.0e-5
  tied: [encoder_2, attention, decoder_1]  # also embedding, encoder_1, decoder_2, output

auxiliary:  # a data set's name, and any of its options
  question: {name: squad_questions, path: null}
  entailment: {name: snli, path: null}

warm_start:  # runs of pointer_generator, with the same sizes
  summary: null
  question: null
  entailment: null

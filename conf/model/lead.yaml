# @package _global_
# The lead-3 baseline: a text's first sentences are its summary; nothing to train
model:
  _target_: qa_zoo.readers.generative.lead.Lead
  name: lead
  sentences: 3

published:
  cnn_dailymail:
    source: See et al. 2017, second-hand
    test: {rouge_1: 40.34, rouge_2: 17.70, rouge_l: 36.57}

# @package _global_
# The lead-3 baseline: a text's first sentences are its summary; nothing to train
model:
  _target_: qa_zoo.readers.generative.lead.Lead
  name: lead
  sentences: 3

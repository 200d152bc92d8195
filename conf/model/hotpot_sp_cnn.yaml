# @package _global_
# A 1D CNN that finds HotpotQA's supporting facts, and gives no answer
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.sentence_cnn.SupportingFactCNN
  name: hotpot_sp_cnn

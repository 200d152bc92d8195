# @package _global_
# The HotpotQA baseline with a 1D CNN for the supporting facts
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.sentence_cnn.HotpotIntegratedCNN
  name: hotpot_integrated_cnn

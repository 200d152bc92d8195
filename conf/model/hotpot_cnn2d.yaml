# @package _global_
# The HotpotQA baseline with a 2D convolution before the facts are classified
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.cnn2d.HotpotCNN2D
  name: hotpot_cnn2d

# @package _global_
# The HotpotQA baseline with a 2D convolution after the facts are classified
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.cnn2d.HotpotCNN2DV2
  name: hotpot_cnn2d_v2

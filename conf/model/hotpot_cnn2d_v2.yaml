# @package _global_
# The HotpotQA baseline with a 2D convolution after the facts are classified
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.cnn2d.HotpotCNN2DV2
  name: hotpot_cnn2d_v2

published:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 8.84, f1: 30.44, sp_exact_match: 5.86, sp_f1: 26.22, joint_exact_match: 0.9, joint_f1: 9.38}

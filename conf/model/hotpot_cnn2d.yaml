# @package _global_
# The HotpotQA baseline with a 2D convolution before the facts are classified
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.cnn2d.HotpotCNN2D
  name: hotpot_cnn2d

published:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 40.78, f1: 53.77, sp_exact_match: 2.59, sp_f1: 14.17, joint_exact_match: 1.24, joint_f1: 8.3}

# @package _global_
# The HotpotQA baseline with a 1D CNN for the supporting facts
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.sentence_cnn.HotpotIntegratedCNN
  name: hotpot_integrated_cnn

published:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 32.06, f1: 43.2, sp_exact_match: 0.0, sp_f1: 0.0, joint_exact_match: 0.0, joint_f1: 0.0}

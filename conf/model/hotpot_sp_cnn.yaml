# @package _global_
# A 1D CNN that finds HotpotQA's supporting facts, and gives no answer
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.sentence_cnn.SupportingFactCNN
  name: hotpot_sp_cnn

published:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {sp_exact_match: 15.85, sp_f1: 56.36}

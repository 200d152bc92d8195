# @package _global_
# Processed bi-attention for HotpotQA: find the facts first, and read those
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.processed_bi_attention.ProcessedBiAttention
  name: hotpot_bi_attention
  gate: sigmoid  # or softmax

published:
  hotpotqa/distractor:
    source: Cruz-Albrecht and Patel 2019
    validation: {exact_match: 40.19, f1: 53.43, sp_exact_match: 0.0, sp_f1: 9.42, joint_exact_match: 0.0, joint_f1: 5.15}

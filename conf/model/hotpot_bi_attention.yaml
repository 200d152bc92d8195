# @package _global_
# Processed bi-attention for HotpotQA: find the facts first, and read those
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.processed_bi_attention.ProcessedBiAttention
  name: hotpot_bi_attention
  gate: sigmoid  # or softmax

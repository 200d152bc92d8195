# @package _global_
# The HotpotQA baseline (Yang et al. 2018): answers with supporting facts
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.baseline.HotpotBaseline
  name: hotpot_baseline

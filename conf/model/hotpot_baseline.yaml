# @package _global_
# The HotpotQA baseline (Yang et al. 2018): answers with supporting facts
defaults:
  - parts/hotpot

model:
  _target_: qa_zoo.readers.multi_hop.baseline.HotpotBaseline
  name: hotpot_baseline

published:
  hotpotqa/distractor:
    source: Yang et al. 2018
    validation: {exact_match: 44.44, f1: 58.28, sp_exact_match: 21.95, sp_f1: 66.66, joint_exact_match: 11.56, joint_f1: 40.86}

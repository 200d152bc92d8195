# @package _global_
# HotpotQA (Yang et al. 2018): multi-hop questions, with supporting facts
data:
  _target_: qa_zoo.data.sources.hotpotqa.HotpotQA
  name: hotpotqa
  hub: hotpotqa/hotpot_qa
  revision: null
  subset: distractor  # or fullwiki

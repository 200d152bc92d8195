# @package _global_
# The twenty bAbI tasks (Weston et al. 2015)
data:
  _target_: qa_zoo.data.sources.babi.Babi
  name: babi
  hub: Muennighoff/babi
  revision: null
  task: 1
  subset: en  # 1,000 training questions; or en-10k
  supporting_only: false

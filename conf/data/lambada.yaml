# @package _global_
# LAMBADA (Paperno et al. 2016): the last word of a passage from a novel
data:
  _target_: qa_zoo.data.sources.lambada.Lambada
  name: lambada
  hub: cimec/lambada
  revision: null
  rule: rare_words  # how training questions are cut from the novels; or clause_ends, chu
  subset: null  # control: test on the control set

# @package _global_
# Children's Book Test (Hill et al. 2016): a missing word and ten candidates
data:
  _target_: qa_zoo.data.sources.cbt.ChildrensBookTest
  name: cbt
  hub: cam-cst/cbt
  revision: null
  subset: NE  # or CN, V, P

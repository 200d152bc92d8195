# @package _global_
# MCTest (Richardson et al. 2013): multiple-choice questions on children's stories
data:
  _target_: qa_zoo.data.sources.mctest.MCTest
  name: mctest
  hub: sagnikrayc/mctest
  revision: refs/convert/parquet
  subset: mc500  # or mc160

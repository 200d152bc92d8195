# @package _global_
# NTM3, whose two controller layers each write to a memory (Zhang, Yu and Zhou 2015)
defaults:
  - ntm
  - _self_

model:
  _target_: qa_zoo.readers.memory.structured.TightlyCoupledMachine
  name: ntm_coupled
  a: 0.5  # the share of the second memory that it keeps at each step
  b: 0.5  # the share of the first that is added to it
  learn_mixing: false  # learn a, with b = 1 - a
  skip: true  # the second layer also gets the input and the reads; false is the plain stack

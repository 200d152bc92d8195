# @package _global_
# Neural Turing Machine (Graves et al. 2014)
model:
  _target_: qa_zoo.readers.memory.ntm.NeuralTuringMachine
  name: ntm
  hidden: 100
  slots: 128  # a multiple of 16
  slot_width: 20
  heads: 1  # that read, and as many that write
  primed: true  # start from write heads that fill one slot after another; the papers' heads start at random

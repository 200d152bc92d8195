# @package _global_
# Stanford Reader (Chen et al. 2016); its answers need not be in the passage
model:
  _target_: qa_zoo.readers.cloze.stanford.StanfordReader
  name: stanford
  hidden: 128
  dropout: 0.2
  features: true  # the word features of Chu et al. 2017
  output: encoder  # table is the original, embedding the modified form; only encoder reads a phrase in order

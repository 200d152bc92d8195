# @package _global_
# Attention Sum Reader (Kadlec et al. 2016)
model:
  _target_: qa_zoo.readers.cloze.attention_sum.AttentionSumReader
  name: attention_sum
  hidden: 128
  dropout: 0.3
  features: true  # the word features of Chu et al. 2017

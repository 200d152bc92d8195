# @package _global_
# Attention Sum Reader (Kadlec et al. 2016)
model:
  _target_: qa_zoo.readers.cloze.attention_sum.AttentionSumReader
  name: attention_sum
  hidden: 128
  dropout: 0.3
  features: true  # the word features of Chu et al. 2017

published:
  cnn_cloze:
    source: Kadlec et al. 2016
    validation: {accuracy: 68.6}
    test: {accuracy: 69.5}
  dailymail_cloze:
    source: Kadlec et al. 2016
    validation: {accuracy: 75.0}
    test: {accuracy: 73.9}
  cbt/NE:
    source: Kadlec et al. 2016
    validation: {accuracy: 73.8}
    test: {accuracy: 68.6}
  cbt/CN:
    source: Kadlec et al. 2016
    validation: {accuracy: 68.8}
    test: {accuracy: 63.4}

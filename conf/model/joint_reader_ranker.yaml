# @package _global_
# Attention sum and margin ranking on shared encoders (Zhang, Yu and Zhou 2016); our reconstruction
model:
  _target_: qa_zoo.readers.ranking.joint.JointReaderRanker
  name: joint_reader_ranker
  hidden: 64
  features: [word, lemma, capital, shape, sentence]
  dropout: 0.2
  pooling: attentive  # or average, max
  ranking_weight: 1.0
  margin: null  # 1 for logits, 0.5 for cosines

task:
  max_length: 16
  candidates: phrases

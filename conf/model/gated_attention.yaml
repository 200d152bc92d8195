# @package _global_
# Gated Attention Reader (Dhingra et al. 2017)
model:
  _target_: qa_zoo.readers.cloze.gated_attention.GatedAttentionReader
  name: gated_attention
  hidden: 128
  hops: 3
  gate: product  # or sum, concatenation
  dropout: 0.3
  question_match: false  # the paper's qe-comm; `features` includes the same flag
  features: true  # the word features of Chu et al. 2017
  discourse: ${task.continued}  # our features of dialogue, distance and recurrence

task:
  continued: true  # the passage runs on into the question

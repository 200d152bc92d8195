# @package _global_
# Attention encoder-decoder that answers with one token (Yu et al. 2015)
model:
  _target_: qa_zoo.readers.memory.seq2seq.Seq2SeqReader
  name: seq2seq
  hidden: 100
  dropout: 0.1

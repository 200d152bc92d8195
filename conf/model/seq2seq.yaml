# @package _global_
# Attention encoder-decoder that answers with one token (Yu et al. 2015)
model:
  _target_: qa_zoo.readers.memory.seq2seq.Seq2SeqReader
  name: seq2seq
  hidden: 100
  dropout: 0.1

embedding:
  width: 50
  scale: 1.0

optimizer:
  lr_decay: 1.0

trainer:
  gradient_clip_val: 5.0

published:
  babi/en-10k:
    source: Yu et al. 2015, one figure for the whole of bAbI
    test: {accuracy: 87.0}

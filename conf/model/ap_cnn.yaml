# @package _global_
# AP-CNN (dos Santos et al. 2016): ranks passages by attentive pooling
model:
  _target_: qa_zoo.readers.ranking.ap_cnn.AttentivePoolingCNN
  name: ap_cnn
  hidden: 128
  window: 3
  features: [word, lemma, capital, shape, sentence]  # the paper has none
  dropout: 0.2
  margin: 0.5

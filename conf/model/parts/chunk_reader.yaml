# @package _global_
# What both versions of the Dynamic Chunk Reader share
model:
  hidden: 128
  features: [word, lemma, capital, shape, sentence]  # with a tagger, also pos and entity
  attention: softmax  # or dot, the paper's raw dot products; or none
  product: true
  align: true
  dropout: 0.2
  inner_dropout: 0.2
  init: null

task:
  max_length: 16
  abstains: false  # training turns this on if some questions have no answer
  free_form: ${oc.select:data.free_form,false}  # learn the span with the best ROUGE-L
  candidates: enumerated  # or trie, which needs a tagger
  tagger: null  # a spaCy pipeline, such as en_core_web_sm (extra: spacy)

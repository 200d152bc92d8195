# @package _global_
# CNN cloze questions (Hermann et al. 2015); local files only
data:
  _target_: qa_zoo.data.sources.news_cloze.CnnCloze
  name: cnn_cloze

# @package _global_
# Recall what followed an item, in bits (Graves et al. 2014) or as in c9k8j3f1??c (Ba et al. 2016); generated
data:
  _target_: qa_zoo.data.sources.associative_recall.AssociativeRecall
  name: associative_recall
  subset: bits  # or characters
  min_items: 2  # these four describe bit items
  max_items: 6
  item_length: 3
  bits: 6
  pairs: 4  # of a letter and a digit
  train_size: 64000
  evaluation_size: 1000
  seed: 0

# @package _global_
# Generated bAbI-like stories; built in, and learned in seconds
data:
  _target_: qa_zoo.data.sources.stories.Stories
  name: stories
  train_size: 8000
  evaluation_size: 500
  seed: 0

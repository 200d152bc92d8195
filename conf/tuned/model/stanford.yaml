# @package _global_
embedding:
  entities: ordered
  scale: 0.5  # smaller vectors let the attention settle before it has learned to tell questions apart

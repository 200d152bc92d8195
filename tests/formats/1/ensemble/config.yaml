model:
  name: ensemble
  method: average
data:
  path: null
  conceptnet: null
  batch_size: 8
  splits:
    train: train
    validation: validation
    test: test
  _target_: qa_zoo.data.sources.stories.Stories
  name: stories
  train_size: 22
  evaluation_size: 4
  seed: 0
runs:
- gated_attention
- attention_sum

model:
  name: pipeline
  entailment: null
  reader: span
  ranker: ranking
data:
  path: data/passages
  conceptnet: null
  batch_size: 32
  splits:
    train: train
    validation: validation
    test: test
  _target_: qa_zoo.data.sources.files.Files
  name: files
  train: null
  validation: null
  test: null
  hub: null
  subset: null
  revision: null
  columns:
    id: null
    passage: null
    question: null
    answer: null
    answer_start: null
    candidates: null
    supporting_facts: null
  pairs: null
  first_number: null
  seed: 0

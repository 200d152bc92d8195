seed: 0
run_dir: transformer_span
init_from: null
backend: tuned
score_test: true
data:
  path: data/spans
  conceptnet: null
  batch_size: 8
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
recipe: null
task:
  max_length: 30
  abstains: false
published: {}
optimizer:
  _target_: torch.optim.Adam
  lr: 0.03
  lr_decay: 0.5
  lr_decay_after: 2
  averaging: 0.999
  weight_decay: 0.0
embedding:
  name: learned
  vocabulary_size: 15000
  width: 128
  scale: 0.1
  freeze: false
  word_dropout: 0.25
  characters: false
  entities: permuted
trainer:
  accelerator: cpu
  devices: 1
  num_nodes: 1
  strategy: auto
  precision: 32-true
  max_epochs: null
  max_steps: 4
  max_time: null
  patience: 8
  val_check_interval: 1.0
  gradient_clip_val: 100
  accumulate_grad_batches: 1
  checkpoint_minutes: 5.0
  log_every_n_steps: 1
logger:
  _target_: qa_zoo.training.tracking.Tracker
  name: csv
model:
  _target_: qa_zoo.readers.span.transformer.TransformerSpanReader
  name: transformer_span
  pretrained: data/encoder
  window: 48
  overlap: 8

seed: 0
run_dir: run
init_from: null
backend: tuned
score_test: true
data:
  path: null
  batch_size: 8
  splits:
    train: train
    validation: validation
    test: test
  _target_: qa_zoo.data.sources.stories.Stories
  name: stories
  train_size: 16
  evaluation_size: 4
  seed: 0
recipe: null
task: {}
published:
  lambada:
    source: Chu et al. 2017
    test:
      accuracy: 49.0
  cnn_cloze:
    source: Dhingra et al. 2017, second-hand
    test:
      accuracy: 77.9
  dailymail_cloze:
    source: Dhingra et al. 2017, second-hand
    test:
      accuracy: 80.9
optimizer:
  _target_: torch.optim.Adam
  lr: 0.003
  lr_decay: 0.5
  lr_decay_after: 2
  averaging: 0.999
  weight_decay: 0.0
embedding:
  name: learned
  vocabulary_size: 15000
  width: 4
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
  precision: auto
  max_epochs: null
  max_steps: 3
  max_time: null
  patience: null
  val_check_interval: 1.0
  gradient_clip_val: 10.0
  accumulate_grad_batches: 1
  checkpoint_minutes: 5.0
  log_every_n_steps: 50
logger:
  _target_: qa_zoo.training.tracking.Tracker
  name: csv
model:
  _target_: qa_zoo.readers.cloze.gated_attention.GatedAttentionReader
  name: gated_attention
  hidden: 2
  hops: 2
  gate: product
  dropout: 0.3
  question_match: false
  features: true

seed: 0
run_dir: attention_sum
init_from: null
backend: tuned
score_test: true
data:
  path: null
  conceptnet: null
  batch_size: 4
  splits:
    train: train
    validation: validation
    test: test
  _target_: qa_zoo.data.sources.stories.Stories
  name: stories
  train_size: 22
  evaluation_size: 4
  seed: 0
recipe: null
task: {}
published:
  cnn_cloze:
    source: Kadlec et al. 2016
    validation:
      accuracy: 68.6
    test:
      accuracy: 69.5
  dailymail_cloze:
    source: Kadlec et al. 2016
    validation:
      accuracy: 75.0
    test:
      accuracy: 73.9
  cbt/NE:
    source: Kadlec et al. 2016
    validation:
      accuracy: 73.8
    test:
      accuracy: 68.6
  cbt/CN:
    source: Kadlec et al. 2016
    validation:
      accuracy: 68.8
    test:
      accuracy: 63.4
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
  precision: 32-true
  max_epochs: null
  max_steps: 4
  max_time: null
  patience: null
  val_check_interval: 1.0
  gradient_clip_val: 100
  accumulate_grad_batches: 2
  checkpoint_minutes: 5.0
  log_every_n_steps: 1
logger:
  _target_: qa_zoo.training.tracking.Tracker
  name: csv
model:
  _target_: qa_zoo.readers.cloze.attention_sum.AttentionSumReader
  name: attention_sum
  hidden: 4
  dropout: 0.3
  features: true

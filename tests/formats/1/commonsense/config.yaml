seed: 0
run_dir: commonsense
init_from: null
backend: tuned
score_test: true
data:
  path: null
  conceptnet: null
  batch_size: 8
  splits:
    train: train
    validation: validation
    test: test
  _target_: qa_zoo.data.sources.graph_stories.GraphStories
  name: graph_stories
  train_size: 22
  evaluation_size: 4
  things: 3
  seed: 0
recipe: null
task:
  max_passage: 128
  max_question: 37
  max_answer: 3
  keep: relevant
  stop_words: null
  rule: code
  max_paths: 40
  max_path: 16
  path_seed: 0
published:
  narrativeqa:
    source: Bauer et al. 2018, retuned
    test:
      bleu_1: 48.44
      bleu_4: 24.01
      meteor: 21.76
      rouge_l: 50.15
      cider: 178.95
  wikihop:
    source: Bauer et al. 2018
    validation:
      accuracy: 58.5
    test:
      accuracy: 57.9
optimizer:
  _target_: torch.optim.Adam
  lr: 0.03
  lr_decay: 0.5
  lr_decay_after: 2
  averaging: 0.999
  weight_decay: 0.0
embedding:
  name: learned
  vocabulary_size: 32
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
  accumulate_grad_batches: 1
  checkpoint_minutes: 5.0
  log_every_n_steps: 1
logger:
  _target_: qa_zoo.training.tracking.Tracker
  name: csv
model:
  _target_: qa_zoo.readers.generative.commonsense.Commonsense
  name: commonsense
  hidden: 2
  hops: 1
  dropout: 0.2
  self_attention: true
  gate: plain
  question_match: true
  generates: 1000
  beam: 1
  min_length: 0

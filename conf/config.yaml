# python -m qa_zoo model=gated_attention data=lambada
# Later entries override earlier ones, and the command line overrides all.
defaults:
  - _self_
  - optional tuned/model: ${model}
  - optional tuned/data: ${data}
  - optional tuned/fine_tuning: ${model}
  - model: gated_attention
  - data: stories
  - embedding: learned
  - optimizer: null
  - scheduler: null
  - trainer: auto
  - callbacks: null
  - logger: csv
  - experiment: null
  - debug: null
  - sweep: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
run_dir: null  # by default runs/<model>-<data>-<time>
resume: null  # a run to continue
init_from: null  # a run whose model to fine-tune
backend: tuned  # or stock: PyTorch's own layers and plain loops, eager
cuda_graphs: true  # on a GPU, replay each step from a graph; false keeps the kernels
score_test: true  # sweeps over hyperparameters turn this off

data:
  path: null  # a folder, archive or file; by default $QA_ZOO_DATA/<name>, or else the hub
  conceptnet: null  # the graph, for a reader that uses one; by default $QA_ZOO_DATA/conceptnet, or else the hub
  batch_size: 64  # over all devices together
  max_tokens: null  # a batch with more, padding included, is read in several passes; by default it suits the device
  num_workers: null  # processes that collate training batches ahead; by default 2 for a GPU, and none for the CPU
  mix: null  # further data sets or files to train on, each with its steps for one step on this: {squad: 2, more.csv: 0.5}
  limit: null  # train on a seeded sample of this many examples
  evaluation_limit: null  # validate and test on seeded samples of this many
  splits:  # which of the data set's splits plays each part
    train: train
    validation: validation
    test: test

embedding:
  vocabulary_size: 15000  # the commonest training words; the others count as unseen
  width: 128
  scale: 0.1  # standard deviation at the start
  freeze: false
  word_dropout: 0.25  # the share of rarer words that each training step treats as unseen
  characters: false  # append a character GRU's vector, as in the Gated Attention paper; or cnn, as in HotpotQA's; or suffix
  entities: permuted  # CNN/Daily Mail's anonymised names: dealt out afresh at each step, or ordered by appearance

optimizer:  # any further key goes to the class
  _target_: torch.optim.Adam
  lr: 0.003
  weight_decay: 0.0
  lr_decay: 0.5  # with scheduler=epoch_decay, a factor after each epoch ...
  lr_decay_after: 2  # ... from this one on
  averaging: 0.999  # decay of the weights' moving average (EMA), which is validated and saved; 0 for none

scheduler:
  _target_: qa_zoo.readers.schedulers.EpochDecay
  warmup_steps: 0  # below 1, a share of all steps

trainer:  # any further argument of Lightning's Trainer goes in as +trainer.NAME=VALUE
  devices: 1
  num_nodes: 1
  strategy: auto  # ddp, if there are several devices
  precision: auto  # bf16-mixed where the hardware has it, or else 32-true
  max_epochs: ${unless_max_steps:5}  # as in Lightning, who asks for N steps gets N steps
  max_steps: null  # 0 scores a pretrained model as it is
  max_time: null  # DD:HH:MM:SS
  val_check_interval: 1.0  # epochs if written with a point, or else optimiser steps
  gradient_clip_val: 10.0  # on the norm; 0 for none
  accumulate_grad_batches: 1
  log_every_n_steps: 50
  patience: null  # ours: stop after this many validations without a new best
  checkpoint_minutes: 5.0  # ours: a checkpoint also follows each validation

callbacks: {}  # by any name: +callbacks.rate._target_=pytorch_lightning.callbacks.LearningRateMonitor
logger: {}  # likewise
task: {}  # options of the reader's task
usual_model: attention_sum  # the reader as which `inspect` sees the data
recipe: null  # an experiment file names itself here

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: ${hydra.job.num}
  job:
    chdir: false

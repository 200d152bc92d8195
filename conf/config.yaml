# python -m qa_zoo model=gated_attention data=lambada
# Later entries override earlier ones, and the command line overrides all.
defaults:
  - _self_
  - optimizer: adam
  - embedding: learned
  - trainer: auto
  - logger: csv
  - model: gated_attention
  - data: stories
  - experiment: null
  - sweep: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
run_dir: null  # by default runs/<model>-<data>-<time>
resume: null  # a run to continue
init_from: null  # a run whose model to fine-tune
backend: tuned  # or stock: PyTorch's own layers and plain loops, eager
score_test: true  # sweeps over hyperparameters turn this off

data:
  path: null  # a folder, archive or file; by default $QA_ZOO_DATA/<name>, or else the hub
  conceptnet: null  # the graph, for a reader that uses one; by default $QA_ZOO_DATA/conceptnet, or else the hub
  batch_size: 64  # over all devices together
  splits:  # which of the data set's splits plays each part
    train: train
    validation: validation
    test: test

usual_model: attention_sum  # the reader as which `inspect` sees the data
recipe: null  # an experiment file names itself here
task: {}  # options of the reader's task
published: {}  # a model's scores in the literature, by data set

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    subdir: ${hydra.job.num}
  job:
    chdir: false

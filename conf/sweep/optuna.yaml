# @package _global_
# Optuna search on the validation score, with the study stored in the sweep's folder (extra: optuna)
# python -m qa_zoo -m sweep=optuna data=lambada trainer.max_time=00:00:03:00
defaults:
  - override /hydra/sweeper: optuna

hydra:
  mode: MULTIRUN
  sweeper:
    direction: maximize
    n_trials: 20
    n_jobs: 1
    max_failure_rate: 1.0  # a failed trial ends nothing
    study_name: qa_zoo
    storage: sqlite:///${hydra.sweep.dir}/study.db  # name an earlier sweep's to continue its study
    params:  # the command line adds to these, or fixes them
      optimizer.lr: tag(log, interval(0.0003, 0.01))
      model.dropout: interval(0.0, 0.5)

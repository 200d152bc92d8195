# @package _global_
# CNN/Daily Mail with question and entailment generation, as Guo et al. mix them; the numbers of steps are ours
defaults:
  - guo2018_baseline
  - override /model: multitask_summarizer

recipe: guo2018
model: {mixing: "4:3:3", gamma: 1.0e-5, coverage_from: 575000}
trainer: {max_steps: 582500}

# @package _global_
# Gigaword with question and entailment generation, as Guo et al. mix them; the number of epochs is ours
defaults:
  - guo2018
  - override /data: gigaword

recipe: guo2018_gigaword
model: {mixing: "100:1:5", gamma: 1.5e-6, coverage_from: null, beam: 5, min_length: 0}
task: {max_passage: 50, max_answer: 20}
trainer: {max_epochs: 15, max_steps: null}

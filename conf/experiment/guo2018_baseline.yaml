# @package _global_
# The two-layer baseline of Guo et al. on CNN/Daily Mail; the numbers of steps are ours
defaults:
  - see2017

recipe: guo2018_baseline
model: {layers: 2}

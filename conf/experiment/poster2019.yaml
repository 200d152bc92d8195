# @package _global_
# Cruz-Albrecht and Patel's setting: the baseline's, with its plain loss and threshold; add model=hotpot_cnn2d or another
defaults:
  - yang2018
  - override /model: hotpot_integrated_cnn

recipe: poster2019

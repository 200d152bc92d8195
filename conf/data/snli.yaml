# @package _global_
# Entailment generation from SNLI's premises (Bowman et al. 2015), split as by Guo et al. 2018
data:
  _target_: qa_zoo.data.sources.snli.Snli
  name: snli
  hub: stanfordnlp/snli
  revision: null

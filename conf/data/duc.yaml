# @package _global_
# DUC's documents and their summaries, for testing; local files only
data:
  _target_: qa_zoo.data.sources.gigaword.Duc
  name: duc
  subset: 2002  # or 2003

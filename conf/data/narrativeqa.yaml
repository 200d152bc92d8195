# @package _global_
# NarrativeQA (Kočiský et al. 2018): free answers to questions on the summaries of books and films
data:
  _target_: qa_zoo.data.sources.narrativeqa.NarrativeQA
  name: narrativeqa
  hub: deepmind/narrativeqa  # large, since every row holds a whole story: prefer the release's two CSV files
  revision: null
  free_form: true

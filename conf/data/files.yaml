# @package _global_
# Your own JSON, JSON Lines, CSV, TSV, parquet, Excel or plain text, or any data set on the hub
data:
  _target_: qa_zoo.data.sources.files.Files
  name: files
  train: null
  validation: null  # by default held out from train
  test: null
  hub: null  # a data set's id, instead of files
  subset: null  # its configuration
  revision: null
  columns:  # only where the usual names do not fit; data.text reaches into a record
    id: null
    passage: null
    question: null
    answer: null  # or a list of columns, as for candidates
    answer_start: null
    candidates: null
    supporting_facts: null
  pairs: null  # true if rows are sources and targets, with no questions; by default a file's columns tell
  first_number: null  # 0 or 1, if answers are numbers of candidates
  seed: 0  # chooses what is held out

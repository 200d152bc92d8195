# @package _global_
# WikiQA (Yang et al. 2015): which sentences answer a question
data:
  _target_: qa_zoo.data.sources.wikiqa.WikiQA
  name: wikiqa
  hub: microsoft/wiki_qa
  revision: null

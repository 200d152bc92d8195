# @package _global_
# Daily Mail cloze questions (Hermann et al. 2015); local files only
data:
  _target_: qa_zoo.data.sources.news_cloze.DailyMailCloze
  name: dailymail_cloze

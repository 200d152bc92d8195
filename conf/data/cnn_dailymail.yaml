# @package _global_
# CNN/DailyMail news stories and their highlights (See et al. 2017)
data:
  _target_: qa_zoo.data.sources.cnn_dailymail.CnnDailyMail
  name: cnn_dailymail
  hub: abisee/cnn_dailymail
  revision: null

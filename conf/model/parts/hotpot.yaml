# @package _global_
# What the HotpotQA readers share; experiment=yang2018 and poster2019 have the papers' settings
model:
  hidden: 80
  dropout: 0.2
  features: [word, lemma, capital, shape, sentence]
  links: true  # how each sentence and its title are tied to the question
  balanced: true  # facts weigh as much in the loss as all other sentences
  fact_weight: 2.0
  threshold: null  # tuned on examples held out from training

task:
  max_length: 16
  abstains: false  # training turns this on if some questions have no answer
  label: supporting  # which of the answer's occurrences to learn; or first

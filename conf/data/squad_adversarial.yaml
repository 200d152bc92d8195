# @package _global_
# AddSent (Jia and Liang 2017): SQuAD's questions with a distracting sentence, to evaluate on
data:
  _target_: qa_zoo.data.sources.squad.AdversarialSquad
  name: squad_adversarial

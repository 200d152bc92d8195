# @package _global_
# LAMBADA's test passages as OpenAI prepared them; for evaluation only
data:
  _target_: qa_zoo.data.sources.lambada.LambadaOpenAI
  name: lambada_openai
  hub: EleutherAI/lambada_openai
  revision: null

# @package _global_
# A causal language model from the hub, scored on whole words; nothing to train
model:
  _target_: qa_zoo.readers.cloze.language_model.LanguageModelReader
  name: language_model
  pretrained: distilbert/distilgpt2  # a hub id or a folder

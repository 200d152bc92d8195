# @package _global_
# Any encoder on the hub with start and end heads, fine-tuned or, with trainer.max_steps=0, as it is
model:
  _target_: qa_zoo.readers.span.transformer.TransformerSpanReader
  name: transformer_span
  pretrained: distilbert/distilbert-base-cased-distilled-squad  # a hub id or a folder
  window: 384
  overlap: 128

task:
  max_length: 30  # in the model's own pieces
  abstains: ${oc.select:data.unanswerable,false}
  free_form: ${oc.select:data.free_form,false}  # learn the span with the best ROUGE-L

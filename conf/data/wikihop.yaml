# @package _global_
# WikiHop (Welbl et al. 2018): choose the entity that completes a fact, from several documents
data:
  _target_: qa_zoo.data.sources.wikihop.WikiHop
  name: wikihop
  hub: QAngaroo/wiki_hop
  revision: refs/convert/parquet

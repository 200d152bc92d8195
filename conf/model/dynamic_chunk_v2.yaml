# @package _global_
# Dynamic Chunk Reader v2, with convolutions over the chunk states; our reconstruction
defaults:
  - parts/chunk_reader

model:
  _target_: qa_zoo.readers.span.dynamic_chunk_v2.DynamicChunkReaderV2
  name: dynamic_chunk_v2

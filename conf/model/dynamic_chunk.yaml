# @package _global_
# Dynamic Chunk Reader (Yu et al. 2016): the answer is a stretch of the passage
defaults:
  - parts/chunk_reader

model:
  _target_: qa_zoo.readers.span.dynamic_chunk.DynamicChunkReader
  name: dynamic_chunk

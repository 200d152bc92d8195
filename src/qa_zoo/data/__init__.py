"""From release formats to batches: examples, tokens, the array cache, the sampler and the DataModule."""

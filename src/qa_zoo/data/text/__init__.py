"""From text to model inputs: the tokeniser, the vocabulary, token features and word vectors."""

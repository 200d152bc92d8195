# Learned vectors for the common words, joined by GloVe's, which stay fixed, and by one for each word's suffix
defaults:
  - glove

name: fixed_glove
fixed_words: 100000  # how many of the file's first words the model stores
vocabulary_size: 5000
width: 78
characters: suffix

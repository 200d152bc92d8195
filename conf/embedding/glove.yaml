# Word vectors that start from GloVe; any further dimensions start at random
name: glove
path: null  # a text file of vectors; by default $QA_ZOO_DATA/glove, or else glove.6B.zip from the hub
dimensions: 100  # which file to take where there are several

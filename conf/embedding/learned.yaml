# Word vectors learned from scratch
name: learned
vocabulary_size: 15000  # the commonest training words; the others count as unseen
width: 128
scale: 0.1  # standard deviation at the start
freeze: false
characters: false  # append a character GRU's vector, as in the Gated Attention paper

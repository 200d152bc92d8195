# Word vectors learned from scratch
name: learned
vocabulary_size: 15000  # the commonest training words; the others count as unseen
width: 128
scale: 0.1  # standard deviation at the start
freeze: false
word_dropout: 0.25  # the share of rarer words that each training step treats as unseen
characters: false  # append a character GRU's vector, as in the Gated Attention paper; or cnn, as in HotpotQA's; or suffix
entities: permuted  # CNN/Daily Mail's anonymised names: dealt out afresh at each step, or ordered by appearance

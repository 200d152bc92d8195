# Learned word vectors, joined by frozen contextual ones from any encoder on the hub
name: distilbert/distilbert-base-uncased  # a hub id or a folder
pretrained: ${.name}

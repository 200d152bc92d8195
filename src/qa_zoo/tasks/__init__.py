"""One task for each kind of answer. Training and prediction go through the same task code."""

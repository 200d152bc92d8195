"""Neural Turing Machines, and the sequence-to-sequence baseline that they were compared with on bAbI."""

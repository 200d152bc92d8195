"""The memory readers' inputs: bit vectors, words or characters, a step at a time."""

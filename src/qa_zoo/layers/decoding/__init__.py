"""Decoding a word at a time, with attention on a source from which words may be copied.

Shapes here add K, the sequences decoded from one source at once, U for their words, L for the decoder's layers,
M for the width of the source's states, A for that of the attention, and V for the words that can be generated.
"""

from qa_zoo.layers.decoding.decoder import CopyingDecoder, State
from qa_zoo.layers.decoding.search import Found, beam_search
from qa_zoo.layers.decoding.session import DecoderSession, Phrases, Scored

__all__ = ["CopyingDecoder", "DecoderSession", "Found", "Phrases", "Scored", "State", "beam_search"]

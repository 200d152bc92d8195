"""ConceptNet (Speer et al. 2017), and the paths through it that Bauer et al. 2018 select for a question."""

from qa_zoo.data.conceptnet.graph import Graph
from qa_zoo.data.conceptnet.paths import PathFinder
from qa_zoo.data.conceptnet.pruning import Rule
from qa_zoo.data.conceptnet.stop_words import stop_words

__all__ = ["Graph", "PathFinder", "Rule", "stop_words"]

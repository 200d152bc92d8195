"""Which scorer a protocol has, on a benchmark and on users' data."""

from qa_zoo.data.sources.base import Source
from qa_zoo.metrics.accuracy import UserAccuracy
from qa_zoo.metrics.base import Scorer
from qa_zoo.metrics.hotpotqa import UserHotpotQA
from qa_zoo.metrics.rouge import UserRouge
from qa_zoo.metrics.tokens import Tokens

# The official scorers that take different answers for the same, and what stands in for each.
_FOR_USERS = {"accuracy": UserAccuracy, "hotpotqa": UserHotpotQA, "rouge": UserRouge, "squad": Tokens}


def default_protocol(source: Source) -> str:
    """Name the protocol for predictions that come from no reader of ours."""
    return next(iter(source.protocols), Tokens.protocol)


def for_source(scorer: type[Scorer], source: Source) -> type[Scorer]:
    """Keep an official scorer for a benchmark. On other data, give the one that compares by `normalize_answer`."""
    if source.is_benchmark or scorer.protocol not in _FOR_USERS or scorer is not Scorer.named(scorer.protocol):
        return scorer
    return _FOR_USERS[scorer.protocol]

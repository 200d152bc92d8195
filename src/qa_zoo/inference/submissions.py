"""Files of predictions: writing them so that `score` can grade them as `evaluate` did, and reading any system's."""

import json
import re
from collections.abc import Iterable, Sequence

from qa_zoo.data.example import Example, Prediction
from qa_zoo.data.io import records
from qa_zoo.data.io.archives import Member
from qa_zoo.data.io.user.cells import as_text
from qa_zoo.data.sources.base import Source
from qa_zoo.errors import InputError
from qa_zoo.metrics.base import Scorer, json_object
from qa_zoo.metrics.protocols import default_protocol
from qa_zoo.metrics.trec import Trec
from qa_zoo.tasks.base import Answered, distinct_ids
from qa_zoo.terminal import one_cell

_PROTOCOL_KEY = "#protocol"
_NAMEABLE = ("accuracy", "facts", "hotpotqa", "rouge", "tokens")  # What our readers are scored by on users' data.
_PRINTED = re.compile(r"([^\t]+)\t([^\t]*)\t(\d\.\d{3})")
_TREC_LINE = re.compile(r"\s*\S+\s+Q?0\s+\d+\s+\d+\s+\S*\d\s+\S*[^\W\d]\S*\s*")


def write_submission(answered: Sequence[Answered], scorer: Scorer, source: Source) -> str:
    """Give a file in the protocol's own format.

    On users' data the protocol depends on the reader, which `score` does not know. So the file names it, unless it is
    the one that `score` would assume.
    """
    _, predictions, examples = zip(*answered, strict=True)
    distinct_ids(examples)
    official = scorer.write_official(predictions, examples)
    if source.is_benchmark or scorer.protocol not in _NAMEABLE:
        return official
    fits = not scorer.writes_lines or all(_fits_a_line(prediction.answer) for prediction in predictions)
    if fits and scorer.protocol == default_protocol(source):
        return official
    content = {p.id: p.answer for p in predictions} if scorer.writes_lines else json.loads(official)
    return json.dumps({_PROTOCOL_KEY: scorer.protocol} | content) + "\n"


def _fits_a_line(answer: str) -> bool:
    """Line breaks end a summary's sentences, and a line that opens with a bracket could be taken for JSON."""
    return len(answer.splitlines()) <= 1 and not answer.lstrip().startswith(("{", "["))


def protocol_of(member: Member, source: Source) -> str:
    """Tell by a file how to score it: as a TREC run, as it says itself, or as is usual for the data."""
    if _TREC_LINE.fullmatch(_first_line(member)) and (not source.protocols or Trec.protocol in source.protocols):
        return Trec.protocol
    named = (json_object(member) or {}).get(_PROTOCOL_KEY)
    if named is None or source.is_benchmark:
        return default_protocol(source)
    if named not in _NAMEABLE:
        raise InputError(f"{member.label}: its {_PROTOCOL_KEY} must be one of {', '.join(_NAMEABLE)}.")
    return named


def read_predictions(member: Member, scorer: Scorer, examples: Sequence[Example]) -> Iterable[Prediction]:
    """Tell by the first line between records with ids, what `predict` prints, and the protocol's own format."""
    first = _first_line(member)
    if _PRINTED.fullmatch(first):
        printed = (_PRINTED.fullmatch(line) for _, line in member.lines())  # Supporting sentences stand between them.
        ids = {one_cell(example.id): example.id for example in examples}
        return [Prediction(ids.get(line[1], line[1]), line[2], float(line[3])) for line in printed if line]
    if first.lstrip().startswith("[") and member.suffix == "json" and not _TREC_LINE.fullmatch(first):
        return map(prediction_in, records.numbered(records.json_document(member), member.label))
    try:
        is_record = "id" in json.loads(first).keys()  # noqa: SIM118
    except (ValueError, AttributeError, RecursionError):
        is_record = False
    if is_record:
        return map(prediction_in, records.json_lines(member))
    return (prediction for prediction in scorer.read_official(member, examples) if prediction.id != _PROTOCOL_KEY)


def _first_line(member: Member) -> str:
    return "".join(member.opening(1))


def prediction_in(row: records.Row) -> Prediction:
    """Read a record as `evaluate --output` writes it, or with just an id and an answer."""
    if not (names := row.values.keys() & {"answer", "prediction_text"}) or "id" not in row.values:
        raise InputError(f"{row.label}: a prediction needs an id and an answer. It has: {', '.join(row.values)}.")
    try:
        prediction = Prediction.from_json({**row.values, "answer": as_text(row.values[min(names)], row.label)})
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{row.label} is no prediction as `evaluate --output` writes them ({error}).") from error
    if not all(isinstance(fact.title, str) for fact in prediction.facts or ()):
        raise InputError(f"{row.label}: each of the facts must be a title, as text, and a sentence's number.")
    return prediction

"""One example with its answer and the reader's evidence, for a page, a notebook or W&B. It knows no model."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

from qa_zoo.data.evidence import Evidence, Grid, Ranking, Shading
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.figures import charts
from qa_zoo.figures.marks import Mark, gold_texts, is_facts_only, marks, named, segments

SHOWN_ANSWERS = 5
_SHADES = 9


@cache
def _templates() -> Any:
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill one of our templates in. Every value is escaped."""
    return _templates().get_template(template).render(**values).encode(errors="replace").decode()


@dataclass(frozen=True)
class Explanation:
    """An answer, and what the reader did to reach it."""

    example: Example
    prediction: Prediction
    evidence: list[Evidence]

    def card(self, system: str = "") -> str:
        """Give the HTML for a page that has our style sheet. `system` says whose answer it is."""
        example, prediction = self.example, self.prediction
        shadings = [part for part in self.evidence if isinstance(part, Shading)]
        if all(shading.text is not None for shading in shadings):
            shadings.append(Shading("Passage", []))
        rankings = [part for part in self.evidence if isinstance(part, Ranking)]
        if not rankings and len(prediction.ranking) > 1:
            rankings = [Ranking("Ranked answers", list(islice(prediction.ranking.items(), SHOWN_ANSWERS)))]
        grids = [part for part in self.evidence if isinstance(part, Grid) and part.values]
        own_marks = marks(example, prediction)
        return render(
            "card.html",
            system=system,
            example=example,
            prediction=prediction,
            has_answer=not is_facts_only(prediction),
            gold=[] if is_facts_only(prediction) else gold_texts(example, prediction),
            facts={"Facts": named(prediction.facts or ())}
            | {"Gold facts": named(example.supporting_facts) if prediction.facts is not None else []},
            kinds={mark.kind for mark in own_marks},
            shadings=[(shading, list(self._shaded(shading, own_marks))) for shading in shadings],
            rankings=rankings,
            grids=zip(grids, charts.heat_maps(grids), strict=True),
        )

    def _shaded(self, shading: Shading, own_marks: list[Mark]) -> Iterator[tuple[str, list[tuple[str, list[str]]]]]:
        """Yield each passage's title and its `segments`. The heaviest weight has the darkest shade."""
        passages, starts = self.example.passages, self.example.passage_starts
        if shading.text is not None:
            passages, starts, own_marks = (Passage(shading.text),), [0], []
        by_passage: list[list[Mark]] = [[] for _ in passages]
        heaviest = max((weight for *_, weight in shading.stretches), default=0) or 1
        for start, end, weight in shading.stretches:
            if (shade := round(_SHADES * weight / heaviest)) > 0:
                number = bisect_right(starts, start) - 1
                by_passage[number].append(Mark(number, start - starts[number], end - starts[number], f"s{shade}"))
        for mark in own_marks:
            by_passage[mark.passage].append(mark)
        for passage, own in zip(passages, by_passage, strict=True):
            yield passage.title, list(segments(passage.text, own))

    def html(self) -> str:
        """Give HTML that brings its own style, and can stand within any page."""
        return render("embedded.html", card=self.card())

    _repr_html_ = html


def page(explanations: Sequence[Explanation]) -> str:
    """Give a whole page."""
    return render("answers.html", title="Answers", explanations=explanations)

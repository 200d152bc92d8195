"""One example with its answer and the reader's evidence, for a page, a notebook or W&B. It knows no model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from qa_zoo.data.evidence import Evidence, Grid, Ranking, Shading
from qa_zoo.data.example import Example, Passage, Prediction
from qa_zoo.figures import charts

_SHADES = 9


@cache
def _templates() -> Any:
    import jinja2

    loader = jinja2.PackageLoader(__package__)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(heat_map=charts.heat_map, shaded=_shaded)
    environment.tests.update(shading=Shading.__instancecheck__, ranking=Ranking.__instancecheck__)
    environment.tests.update(grid=Grid.__instancecheck__)
    return environment


def render(template: str, **values: Any) -> str:
    """Fill one of our templates in. Every value is escaped."""
    return _templates().get_template(template).render(**values).encode(errors="replace").decode()


def _shaded(example: Example, shading: Shading | None) -> Iterator[tuple[str, list[tuple[str, int, float]]]]:
    """Yield each passage's title, and its text in runs, each with its shade and weight. The heaviest is darkest."""
    if shading and shading.text is not None:
        example = replace(example, passages=(Passage(shading.text),))
    stretches = sorted(shading.stretches) if shading else []
    heaviest = max((weight for *_, weight in stretches), default=0) or 1
    for passage, first in zip(example.passages, example.passage_starts, strict=True):
        runs, done = [], 0
        for start, end, weight in stretches:
            if (shade := round(_SHADES * weight / heaviest)) > 0 and done <= start - first < len(passage.text):
                runs += [
                    (passage.text[done : start - first], 0, 0.0),
                    (passage.text[start - first : end - first], shade, weight),
                ]
                done = end - first
        yield passage.title, [*runs, (passage.text[done:], 0, 0.0)]


@dataclass(frozen=True)
class Explanation:
    """An answer, and what the reader did to reach it."""

    example: Example
    prediction: Prediction
    evidence: list[Evidence]

    def card(self) -> str:
        """Give the HTML for a page that has our style sheet."""
        return render("card.html", **vars(self))

    def html(self) -> str:
        """Give HTML that brings its own style, and can stand within any page."""
        return render("embedded.html", **vars(self))

    _repr_html_ = html


def page(explanations: Sequence[Explanation]) -> str:
    """Give a whole page."""
    return render("answers.html", title="Answers", explanations=explanations)

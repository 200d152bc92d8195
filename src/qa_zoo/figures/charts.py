"""Charts, for a page to hold inline or as files for a paper. Matplotlib is imported only once one is drawn."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from qa_zoo.data.evidence import Grid

Curve = tuple[Sequence[float], Sequence[float]]

FORMATS = ("pdf", "svg", "png")
_COLOURS = ("#3182ce", "#e6550d", "#31a354", "#8c7fd1", "#d6616b", "#808080", "#bd9e39", "#17becf")
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # A dollar sign in someone's text is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "grid.color": "#80808030",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "qa_zoo",
}
_INKS = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
_ON_A_PAGE = dict.fromkeys(_INKS, "#7a8594") | {"savefig.transparent": True}  # legible on light and on dark
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {"Software": None}}
_MOST_LABELS = 40


class Point(NamedTuple):
    """A setting's value, and the score of each seed that was run with it."""

    value: Any
    scores: Sequence[float]


@contextmanager
def _axes(width: float, height: float, *, on_a_page: bool = True) -> Iterator[Any]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE | (_ON_A_PAGE if on_a_page else {})), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained").subplots()


def _saved(axes: Any, kind: str) -> bytes:
    axes.figure.savefig(stream := io.BytesIO(), format=kind, dpi=200, metadata=_UNDATED[kind])
    return stream.getvalue()


def _inline(axes: Any, kind: str = "svg") -> str:
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(_saved(axes, kind)).decode()}"


def _short(label: object, length: int = 48) -> str:
    text = "".join(character for character in str(label) if character.isprintable())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _height(lines: int) -> float:
    return 2.9 + 0.17 * lines if lines > 1 else 2.9


def _finish(axes: Any) -> None:
    axes.grid(axis="y")
    if labelled := axes.get_legend_handles_labels()[0]:
        axes.figure.legend(handles=labelled, loc="outside lower left")


def _draw_curves(axes: Any, groups: Mapping[str, Sequence[Curve]]) -> None:
    for number, (name, own) in enumerate(groups.items()):
        for place, (steps, values) in enumerate(own):
            label = _short(name, 70) if len(groups) > 1 and place == 0 else None
            style = {"color": _COLOURS[number % len(_COLOURS)], "marker": "o" if len(steps) < 25 else ""}
            axes.plot(steps, values, linewidth=1.3, markersize=3, label=label, **style)
    axes.set(xlabel="step")
    axes.xaxis.get_major_locator().set_params(integer=True)


def curves(title: str, groups: Mapping[str, Sequence[Curve]], kept: Sequence[tuple[float, float]] = ()) -> str:
    """Draw values over steps, in one colour for each group, with a ring round each point that was `kept`."""
    with _axes(4.6, _height(len(groups))) as axes:
        _draw_curves(axes, groups)
        if kept:
            label = f"kept: step {kept[0][0]:,.0f}" if len(kept) == 1 else "kept steps"
            axes.scatter(*zip(*kept, strict=True), 70, facecolors="none", edgecolors=_COLOURS[1], label=label)
        axes.set(title=title)
        _finish(axes)
        return _inline(axes)


def curves_figure(label: str, groups: Mapping[str, Sequence[Curve]], kind: str) -> bytes:
    """Draw the same for a paper, in one of `FORMATS`."""
    with _axes(4.6, _height(len(groups)), on_a_page=False) as axes:
        _draw_curves(axes, groups)
        axes.set(ylabel=label)
        _finish(axes)
        return _saved(axes, kind)


def sweep_figure(setting: str, label: str, lines: Mapping[str, Sequence[Point]], kind: str) -> bytes:
    """Draw a score against a setting: the mean, a bar of one standard deviation each way, and a dot for each seed."""
    import numpy as np

    values = list(dict.fromkeys(point.value for points in lines.values() for point in points))
    is_numeric = all(type(value) in (int, float) for value in values)
    if all(value is None or type(value) in (int, float) for value in values):
        values.sort(key=lambda value: np.inf if value is None else value)  # No limit comes last.
    places = dict(zip(values, values if is_numeric else range(len(values)), strict=True))
    with _axes(4.6, _height(len(lines)), on_a_page=False) as axes:
        for number, (name, points) in enumerate(lines.items()):
            colour, points = _COLOURS[number % len(_COLOURS)], sorted(points, key=lambda point: places[point.value])
            means = [np.mean(point.scores) for point in points]
            spreads = [np.std(point.scores, ddof=1) if len(point.scores) > 1 else np.nan for point in points]
            style = {"color": colour, "marker": "o", "markersize": 4, "capsize": 3, "linewidth": 1.3}
            style["label"] = _short(name, 70) if len(lines) > 1 else None
            axes.errorbar([places[point.value] for point in points], means, spreads, **style)
            for point in points:
                axes.scatter([places[point.value]] * len(point.scores), point.scores, 6, colour, alpha=0.4)
        if is_numeric and 0 < 8 * values[0] <= values[-1]:
            axes.set_xscale("log")
            axes.minorticks_off()
        if len(values) <= _MOST_LABELS // 4:
            axes.set_xticks(list(places.values()), ["none" if value is None else _short(value, 16) for value in values])
        axes.set(xlabel=setting, ylabel=label)
        _finish(axes)
        return _saved(axes, kind)


def reliability(bins: Sequence[Mapping[str, float]]) -> str:
    """Draw how often answers are right against their probability. A dot's area is its share of the examples."""
    confidence, accuracy, counts = ([own[key] for own in bins] for key in ("confidence", "accuracy", "examples"))
    with _axes(4.6, 2.9) as axes:
        axes.plot([0, 100], [0, 100], color=_COLOURS[5], linewidth=0.8, linestyle=":")
        axes.plot(confidence, accuracy, color=_COLOURS[0], linewidth=1.3)
        axes.scatter(confidence, accuracy, [8 + 300 * count / sum(counts) for count in counts], _COLOURS[0])
        axes.set(title="Reliability", xlabel="probability, %", ylabel="wholly right, %")
        _finish(axes)
        return _inline(axes)


def accuracy_against_coverage(coverage: Sequence[float], accuracy: Sequence[float]) -> str:
    """Draw how often the most confident answers are right."""
    with _axes(4.6, 2.9) as axes:
        axes.plot(coverage, accuracy, color=_COLOURS[0], linewidth=1.3, marker="o", markersize=3)
        axes.set(
            title="Accuracy against coverage", xlabel="answered, most confident first, %", ylabel="wholly right, %"
        )
        _finish(axes)
        return _inline(axes)


def heat_maps(grids: Sequence[Grid]) -> list[str]:
    """Draw matrices on the same axes, without any long run of rows at their end that is blank in all of them."""
    rows = (enumerate(grid.values, 1) for grid in grids)
    used = max((number for own in rows for number, row in own if max(row, default=0) > 0.02), default=0)
    return [_heat_map(grid, max(used + 2, _MOST_LABELS // 2) if used else None) for grid in grids]


def _heat_map(grid: Grid, rows: int | None) -> str:
    with _axes(4.6, 3.2) as axes:
        values = grid.values if grid.row_labels else grid.values[:rows]
        image = axes.imshow(values, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
        axes.set(xlabel=grid.columns, ylabel=grid.rows)
        for axis, labels, turn in ((axes.xaxis, grid.column_labels, 90), (axes.yaxis, grid.row_labels, 0)):
            axis.get_major_locator().set_params(integer=True)
            if 0 < len(labels) <= _MOST_LABELS:
                rotation = turn if max(map(len, labels)) > 2 else 0
                axis.set_ticks(range(len(labels)), [_short(own, 14) for own in labels], rotation=rotation, fontsize=7)
        axes.figure.colorbar(image, aspect=30, pad=0.02).outline.set_visible(False)
        return _inline(axes, "png")

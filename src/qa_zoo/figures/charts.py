"""Charts, as images that a page can hold inline. Matplotlib is imported only once one is drawn."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from qa_zoo.data.evidence import Grid

Curve = tuple[Sequence[float], Sequence[float]]

_COLOURS = ("#2171b5", "#e6550d", "#31a354", "#756bb1", "#d6616b", "#636363", "#bd9e39", "#17becf")
_STYLE = {
    "font.size": 9,
    "text.parse_math": False,  # A dollar sign in someone's text is a dollar sign.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a94a0",
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "legend.frameon": False,
    "svg.hashsalt": "qa_zoo",
}
_MOST_LABELS = 40


@contextmanager
def _axes(width: float, height: float) -> Iterator[Any]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained").subplots()


def _inline(axes: Any, kind: str = "svg") -> str:
    axes.figure.savefig(
        stream := io.BytesIO(), format=kind, dpi=160, metadata={"Date" if kind == "svg" else "Software": None}
    )
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def _short(label: object, length: int = 48) -> str:
    text = "".join(character for character in str(label) if character.isprintable())
    return text if len(text) <= length else f"{text[: length - 1]}…"


def curves(title: str, groups: Mapping[str, Sequence[Curve]]) -> str:
    """Draw values over steps, with one colour for all of a group's curves."""
    with _axes(4.6, 2.9 + 0.17 * len(groups) * (len(groups) > 1)) as axes:
        for number, (name, own) in enumerate(groups.items()):
            for place, (steps, values) in enumerate(own):
                marker = "o" if len(steps) < 25 else ""
                style = {"color": _COLOURS[number % len(_COLOURS)], "marker": marker, "markersize": 3}
                axes.plot(steps, values, linewidth=1.3, label=None if place else _short(name, 70), **style)
        axes.set(title=title, xlabel="step")
        axes.xaxis.get_major_locator().set_params(integer=True)
        axes.grid(axis="y", color="#e6e9ed")
        if len(groups) > 1:
            axes.figure.legend(loc="outside lower left")
        return _inline(axes)


def bars(title: str, values: Mapping[str, float], whole: float) -> str:
    """Draw subsets' scores against a line for the `whole` split's."""
    with _axes(4.6, 0.75 + 0.22 * len(values)) as axes:
        drawn = axes.barh(
            range(len(values)), list(values.values()), 0.7, color="#6baed6", tick_label=[*map(_short, values)]
        )
        axes.bar_label(drawn, fmt="%.1f", padding=3, fontsize=8, bbox={"color": "white", "pad": 0.5})
        axes.axvline(whole, color="#636363", linewidth=0.8, linestyle=":", zorder=0)
        axes.set(title=title, ylim=(len(values) - 0.4, -0.6))
        axes.margins(x=0.12)
        axes.tick_params(axis="y", length=0)
        return _inline(axes)


def heat_map(grid: Grid) -> str:
    """Draw a matrix in shades of blue, without any long run of blank rows at its end."""
    used = max((number for number, row in enumerate(grid.values, 1) if max(row, default=0) > 0.02), default=0)
    values = grid.values[: max(used + 2, _MOST_LABELS // 2)] if used and not grid.row_labels else grid.values
    with _axes(4.6, 3.2) as axes:
        image = axes.imshow(values, cmap="Blues", vmin=0, aspect="auto", interpolation="nearest")
        axes.set(xlabel=grid.columns, ylabel=grid.rows)
        for axis, labels, turn in ((axes.xaxis, grid.column_labels, 90), (axes.yaxis, grid.row_labels, 0)):
            axis.get_major_locator().set_params(integer=True)
            if 0 < len(labels) <= _MOST_LABELS:
                turn *= max(map(len, labels)) > 2
                axis.set_ticks(range(len(labels)), [_short(label, 14) for label in labels], rotation=turn, fontsize=7)
        axes.figure.colorbar(image, aspect=30, pad=0.02).outline.set_visible(False)
        return _inline(axes, "png")

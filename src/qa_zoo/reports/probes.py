"""What `probe` found, as a table for a terminal or a page."""

from collections.abc import Mapping
from typing import Any


def cells(found: Mapping[str, Any]) -> list[list[str]]:
    """Lay out the header and a row for each perturbation; nothing if none applied."""
    rows = [
        [
            own["name"],
            *(f"{own[key]:.2f}" for key in ("before", "after")),
            f"{own['after'] - own['before']:+.2f}",
            f"[{own['low']:+.1f}, {own['high']:+.1f}]",
            f"{own['examples']:,}",
        ]
        for own in found["probes"]
    ]
    return (
        [[f"{found['metric']} on {found['split']}", "before", "after", "change", "95% CI", "n"], *rows] if rows else []
    )


def notes(found: Mapping[str, Any]) -> list[str]:
    """Say how to read the table, and what calibration there is."""
    lines = []
    if found["probes"]:
        lines.append(
            "Each row scores the examples that its change applies to. A reader that reads loses much without the "
            "question, and little to swapped names or a distracting sentence."
        )
    if found["not_applicable"]:
        lines.append(f"These apply to no example here: {', '.join(found['not_applicable'])}.")
    if calibration := found["calibration"]:
        coverage, accuracy = calibration["coverage"], calibration["accuracy"]
        half = min(range(len(coverage)), key=lambda point: abs(coverage[point] - 50))
        lines.append(
            f"The expected calibration error is {calibration['error']:.1f} points. {accuracy[-1]:.1f}% of all "
            f"answers are wholly right, and {accuracy[half]:.1f}% of the more confident half."
        )
    return lines

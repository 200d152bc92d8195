"""Bit vectors as text: `011 101 | 110 000`, where the bar parts two items."""

from typing import Annotated

from pydantic import Field

ITEM, QUERY = "|", "?"
MOST_BITS = 24  # A vector and its delimiters are stored as one 32-bit number.

Width = Annotated[int, Field(ge=1, le=MOST_BITS)]


def spell(number: int, width: int, count: int = 1) -> str:
    """Write a number's bits, highest first, as `count` vectors."""
    bits = f"{number:0{width * count}b}"
    return " ".join(bits[start : start + width] for start in range(0, len(bits), width))

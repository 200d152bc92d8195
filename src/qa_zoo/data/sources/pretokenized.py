"""Releases that come tokenised, and whose official scorers therefore split texts at white space alone."""

from qa_zoo.data.example import Example

TAGS = {"text": "tokenised"}


def is_tokenised(example: Example) -> bool:
    """Tell whether an example's source gave it `TAGS`."""
    return TAGS.items() <= example.tags.items()

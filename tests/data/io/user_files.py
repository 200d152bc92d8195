"""Two rows of a user's file, and ways to write and read them."""

import csv
import io

from qa_zoo.data.sources.files import Files
from tests.helpers import example, read, write

ROWS = [
    {"id": "007", "passage": '"Hej," sa Åsa; she left.\nBo stayed.', "question": "Who left?", "answer": "Åsa"},
    {"id": "b", "passage": "Иван купил хлеб, молоко.", "question": "Кто купил?", "answer": "Иван"},
]
EXPECTED = [example(row["passage"], row["question"], row["answer"], id=row["id"]) for row in ROWS]


def table(rows=ROWS, separator=",", header=None, end="\n"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end).writerows(
        [header or rows[0], *(r.values() for r in rows)]
    )
    return stream.getvalue()


def parsed(name, text, **options):
    return read(Files(validation=write(name, text), **options), "validation")

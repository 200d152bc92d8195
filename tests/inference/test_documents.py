import gzip
import json
import os
import zipfile
from pathlib import Path

import qa_zoo
from qa_zoo.inference.documents import Documents
from tests.helpers import train, write

TEXT = "Zoë went to the café, where the crème brûlée was déjà vu.\n"


def test_every_file_is_read_or_named():
    texts = {
        "README": TEXT.encode(),
        "notes.markdown": TEXT.encode(),
        "windows.txt": TEXT.replace("\n", "\r\n").encode("cp1252"),
        "deep/notepad.log": TEXT.encode("utf-16"),
        "old.txt.gz": gzip.compress(TEXT.encode()),
    }
    others = {
        "paper.pdf": b"%PDF-1.4\nall in ASCII",
        "scan": b"%PDF-1.4\nall in ASCII",
        "letter.docx": b"PK\x03\x04",
        "letter.txt": rb"{\rtf1 Hello}",
        "program": bytes(range(256)) * 4,
        "cut.txt.gz": gzip.compress(TEXT.encode())[:-9],
        "broken.zip": b"nonsense",
        ".secret": b"a key",
    }
    Path("notes/deep").mkdir(parents=True)
    for name, content in (texts | others).items():
        Path("notes", name).write_bytes(content)
    Path("notes/gone.txt").symlink_to("nowhere")
    Path("notes/itself").symlink_to("itself")
    Path("notes/deep/circle").symlink_to("..")
    os.mkfifo("notes/pipe")
    with zipfile.ZipFile("notes/both.zip", "w") as packed:
        packed.writestr("a.pdf", "%PDF-")
        packed.writestr("b", TEXT)

    documents = Documents(Path("notes"))
    assert sorted(documents.texts) == sorted(
        (name, TEXT) for name in ("b in notes/both.zip", *(f"notes/{name}" for name in texts))
    )
    unread = {"a.pdf in notes/both.zip", *(f"notes/{name}" for name in (*others, "gone.txt", "itself", "pipe"))}
    assert documents.unread.keys() == unread
    assert all(name in reason for name, reason in documents.unread.items())


def test_a_page_gives_its_visible_text_on_its_own_lines():
    page = '<html><style>\np {}\n</style><!-- a\nnote --><h1\nid="a">Day</h1><p><b>A</b>l &amp; Bo<script>x</script>'
    ((_, text),) = Documents(Path(write("page.html", page))).texts
    assert [line.split() for line in text.rstrip().split("\n")] == [[], [], [], [], ["Day", "Al", "&", "Bo"]]


def test_ask_names_what_it_did_not_read(cli):
    train("run", "model=dynamic_chunk", "trainer.max_steps=1")
    write("notes/diary", "Mary went to the garden.")
    write("notes/diary.pdf", "%PDF-1.4")
    outcome = cli("ask", "run", "--documents", "notes", "--question", "Where is Mary?", "--json")
    assert json.loads(outcome.out)["source"] == "notes/diary"
    assert "Not read: notes/diary.pdf is not plain text" in outcome.err
    assert list(qa_zoo.library("run", "notes").unread) == ["notes/diary.pdf"]

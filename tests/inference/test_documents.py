import gzip
import io
import json
import os
import zipfile
from pathlib import Path
from unittest.mock import Mock

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import qa_zoo
from qa_zoo.data.cache import store
from qa_zoo.inference.document_index import DocumentIndex
from qa_zoo.inference.documents import Documents, Text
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
    assert sorted(documents.read()) == sorted(
        Text(name, TEXT) for name in ("b in notes/both.zip", *(f"notes/{name}" for name in texts))
    )
    unread = {"a.pdf in notes/both.zip", *(f"notes/{name}" for name in (*others, "gone.txt", "itself", "pipe"))}
    assert documents.unread.keys() == unread
    assert all(name in reason for name, reason in documents.unread.items())


def test_a_page_gives_its_visible_text_on_its_own_lines():
    page = '<html><style>\np {}\n</style><!-- a\nnote --><h1\nid="a">Day</h1><p><b>A</b>l &amp; Bo<script>x</script>'
    ((_, text, *_),) = Documents(Path(write("page.html", page))).read()
    assert [line.split() for line in text.rstrip().split("\n")] == [[], [], [], [], ["Day", "Al", "&", "Bo"]]


def test_ask_names_what_it_did_not_read(cli):
    train("run", "model=dynamic_chunk", "trainer.max_steps=1")
    write("notes/diary", "Mary went to the garden.")
    write("notes/diary.pdf", "%PDF-1.4")
    outcome = cli("ask", "run", "--documents", "notes", "--question", "Where is Mary?", "--json")
    assert json.loads(outcome.out)["source"] == "notes/diary"
    assert "Not read: notes/diary.pdf cannot be read as a PDF" in outcome.err
    assert list(qa_zoo.library("run", "notes").unread) == ["notes/diary.pdf"]


def write_pdf(path, *pages):
    with PdfPages(path) as pdf:
        for lines in pages:
            figure = Figure()
            for number, line in enumerate(lines):
                figure.text(0.1, 0.9 - 0.04 * number, line)
            pdf.savefig(figure)


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    return train(tmp_path_factory.mktemp("reader") / "run", "model=dynamic_chunk", "trainer.max_steps=1").path


def test_a_pdf_is_cited_by_page_and_a_scan_is_named(reader, cli):
    Path("notes").mkdir()
    write_pdf("notes/Diary.PDF", ["It rained."], [], ["Mary went to the gar-", "den, with Zoë."])
    write_pdf("notes/scan.pdf", [])
    found = qa_zoo.library(reader, "notes").ask("Where is Mary?")
    assert (found.source, found.page, found.passage) == ("notes/Diary.PDF", 3, "Mary went to the garden, with Zoë.")
    outcome = cli("ask", reader, "--documents", "notes", "--question", "Where is Mary?")
    assert "notes/Diary.PDF, page 3" in outcome.out
    assert "notes/scan.pdf holds no text" in outcome.err


def test_a_word_file_gives_its_tables_and_insertions_and_is_cited_by_paragraph():
    document = docx.Document()
    document.add_heading("Diary")
    document.add_paragraph("")
    document.add_table(1, 1).cell(0, 0).text = "It rained."
    paragraph = document.add_paragraph("Mary went\nto the ")
    paragraph._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>office</w:delText></w:r></w:del>"))
    paragraph._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>garden.</w:t></w:r></w:ins>"))
    document.save("diary.docx")
    ((excerpt, _),) = DocumentIndex.of(Path("diary.docx")).search("Mary", 5)
    assert excerpt.text == "Diary\n\nIt rained.\n\nMary went to the garden."
    assert excerpt.line_at(excerpt.text.index("garden")) == 3


def test_the_index_is_kept_until_a_file_is_changed_added_or_removed(monkeypatch):
    def found():
        return sorted(excerpt.text for excerpt, _ in DocumentIndex.of(Path("notes")).search("Mary", 5))

    write("notes/a.txt", "Mary ran.")
    assert found() == ["Mary ran."]
    with monkeypatch.context() as patch:
        patch.setattr(Documents, "read", Mock(side_effect=AssertionError))
        assert found() == ["Mary ran."]
    before = Path("notes/a.txt").stat()
    Path(write("new", "Mary sat.")).replace("notes/a.txt")
    os.utime("notes/a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert found() == ["Mary sat."]
    write("notes/b.txt", "Mary hid.")
    assert found() == ["Mary hid.", "Mary sat."]
    Path("notes/a.txt").unlink()
    assert found() == ["Mary hid."]
    assert any(entry.name.startswith("documents-") for entry in store.evict(0))


def test_questions_come_from_a_file_or_one_after_another(reader, cli, monkeypatch):
    write("notes/diary", "Mary went to the garden.")
    questions = "Where is Mary?\n\nWho won the cup?\n"
    Path("questions.txt").write_bytes(questions.replace("\n", "\r\n").encode("utf-16"))
    from_file = cli("ask", reader, "--documents", "notes", "--input", "questions.txt", "--json").out
    answers = [json.loads(line) for line in from_file.splitlines()]
    assert [(own["question"], own["source"]) for own in answers] == [
        ("Where is Mary?", "notes/diary"),
        ("Who won the cup?", None),
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO(questions))
    assert cli("ask", reader, "--documents", "notes", "--json").out == from_file

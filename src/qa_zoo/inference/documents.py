"""The text of a user's documents. Every file is either read or named, with the reason why not."""

import io
import os
from collections.abc import Iterator
from html.parser import HTMLParser
from mimetypes import MimeTypes
from pathlib import Path
from typing import NamedTuple

from qa_zoo.data.io import archives
from qa_zoo.errors import InputError
from qa_zoo.terminal import track

MAX_CHARACTERS = 100_000_000  # The index is held in memory.

_MEDIA_TYPES = MimeTypes().types_map[True]  # Python's own table, which is the same on every machine
_OFFICE_SUFFIXES = {"doc", "odt", "rtf", "ps", "epub", "ppt", "pptx", "xls", "xlsx", "ods"}
_MARKUP_OPENINGS = (b"%!PS", b"{\\rtf")  # These formats may be all ASCII.
_INLINE_TAGS = {"a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}
_FEW_FILES = 20


class Text(NamedTuple):
    """A file's text, or one page's.

    Attributes:
        source: The file's name.
        text: Blank lines divide its paragraphs.
        page: Its page in a PDF, from 1.
        line_feeds: How many of them make a line that is cited. Word has no lines, so its paragraphs are counted.
    """

    source: str
    text: str
    page: int | None = None
    line_feeds: int = 1


class Documents:
    """A folder with all below it, an archive or one file.

    Attributes:
        files: What `read` opens.
        unread: For each file that is left out, a sentence that names it and says why.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder of documents.")
        self._path = path
        self.unread: dict[str, str] = {}
        self.files = list(self._files(path, set()))

    def read(self) -> Iterator[Text]:
        """Extract the text of each file, and add those that have none to `unread`."""
        total = 0
        for file in track(self.files, "Reading documents") if len(self.files) > _FEW_FILES else self.files:
            for found in self._read(file):
                if (total := total + len(found.text)) > MAX_CHARACTERS:
                    raise InputError(f"{self._path} holds more than {MAX_CHARACTERS:,} characters. Give a part of it.")
                yield found

    def _skip(self, name: Path | str, reason: str) -> None:
        self.unread[str(name)] = f"{name} {reason}."

    def _files(self, path: Path, visited: set[str]) -> Iterator[Path]:
        """List a folder's own files, and then those of its folders. Links are followed, but not in circles."""
        try:
            if path.is_file():
                yield path
            elif not path.is_dir():
                self._skip(path, "is a link that leads nowhere" if not path.exists() else "is not an ordinary file")
            elif (real := os.path.realpath(path)) not in visited:
                visited.add(real)
                for inner in sorted(path.iterdir(), key=lambda inner: (os.path.isdir(inner), inner.name)):  # noqa: PTH112
                    if inner.name.startswith("."):
                        self._skip(inner, "is hidden")
                    else:
                        yield from self._files(inner, visited)
        except OSError as error:
            self._skip(path, f"cannot be opened: {error.strerror}")

    def _read(self, path: Path) -> Iterator[Text]:
        try:
            for member in archives.members(path):
                try:
                    yield from _texts(member)
                except InputError as error:
                    self.unread[member.label] = str(error)
        except InputError as error:
            self.unread[str(path)] = str(error)


def _texts(member: archives.Member) -> list[Text]:
    if member.suffix == "pdf" or member.head.startswith(b"%PDF-"):
        return _pdf_pages(member)
    if member.suffix == "docx":
        return [_word_text(member)]
    return [Text(member.label, _plain_text(member))]


def _content(member: archives.Member) -> bytes:
    with archives.reading(member.label):
        return member.head + member.stream.read()


def _pdf_pages(member: archives.Member) -> list[Text]:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(_content(member)) as pdf:
            pages = [page.get_textpage().get_text_bounded() for page in pdf]
    except pypdfium2.PdfiumError as error:
        raise InputError(f"{member.label} cannot be read as a PDF: {error}") from error
    if not any(page.strip() for page in pages):
        raise InputError(f"{member.label} holds no text. If it is a scan, run it through OCR first.")
    # PDFium puts U+0002 for the hyphen of a word that is broken across two lines.
    pages = [page.replace("\r\n", "\n").replace("\x02", "") for page in pages]
    return [Text(member.label, page, number) for number, page in enumerate(pages, 1)]


def _word_text(member: archives.Member) -> Text:
    """Take every paragraph of the body, those in tables too, with tracked insertions and without deletions."""
    import docx

    content = io.BytesIO(_content(member))
    try:
        body = docx.Document(content).element.body
    except Exception as error:  # Failures of ZIP, XML and the package's parts share no base class.
        raise InputError(f"{member.label} cannot be read as a Word document: {error}.") from error
    paragraphs = []
    for paragraph in body.xpath(".//w:p[not(ancestor::w:p)]"):
        if text := "".join(run.text for run in paragraph.xpath(".//w:r")).replace("\n", " ").strip():
            paragraphs.append(text)
    return Text(member.label, "\n\n".join(paragraphs), line_feeds=2)


def _plain_text(member: archives.Member) -> str:
    not_text = InputError(f"{member.label} is not text, HTML, PDF or .docx. To ask about it, save it as one of those.")
    suffix = Path(member.name).suffix
    is_media = _MEDIA_TYPES.get(suffix, "").startswith(("image/", "audio/", "video/"))
    if is_media or suffix[1:] in _OFFICE_SUFFIXES or member.head.startswith(_MARKUP_OPENINGS):
        raise not_text
    with member.text() as stream:
        text = stream.read(MAX_CHARACTERS + 1)
    if "\0" in text:
        raise not_text
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{member.label} holds more than {MAX_CHARACTERS:,} characters. Give a part of it.")
    if suffix in (".html", ".htm", ".xhtml") or text[:100].lstrip().lower().startswith(("<!doctype html", "<html")):
        return _VisibleText.of(text, member.label)
    return text


class _VisibleText(HTMLParser):
    """Collects what a browser shows of a page, with each piece on the line that it has in the file."""

    def __init__(self) -> None:
        super().__init__()
        self._pieces: list[str] = []
        self._line, self._in_code = 1, False

    @classmethod
    def of(cls, page: str, label: str) -> str:
        parser = cls()
        try:
            parser.feed(page)
            parser.close()
        except AssertionError as error:  # That is how the parser refuses a malformed declaration.
            raise InputError(f"{label} is not valid HTML: {error}.") from error
        return "".join(parser._pieces)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._in_code = tag in ("script", "style")

    def handle_endtag(self, tag: str) -> None:
        self._in_code = False
        if tag not in _INLINE_TAGS:
            self._pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self._in_code:
            piece = "\n" * (self.getpos()[0] - self._line) + data
            self._pieces.append(piece)
            self._line += piece.count("\n")

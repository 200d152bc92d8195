"""The text of a user's documents. Every file is either read or named, with the reason why not."""

import os
from collections.abc import Iterator
from html.parser import HTMLParser
from mimetypes import MimeTypes
from pathlib import Path

from qa_zoo.data.io import archives
from qa_zoo.errors import InputError

MAX_CHARACTERS = 100_000_000  # The index is held in memory.

_MEDIA_TYPES = MimeTypes().types_map[True]  # Python's own table, which is the same on every machine
_OFFICE_SUFFIXES = {"pdf", "doc", "docx", "odt", "rtf", "ps", "epub", "ppt", "pptx", "xls", "xlsx", "ods"}
_MARKUP_OPENINGS = (b"%PDF-", b"%!PS", b"{\\rtf")  # These formats may be all ASCII.
_INLINE_TAGS = {"a", "abbr", "b", "code", "em", "i", "mark", "small", "span", "strong", "sub", "sup", "u"}


class Documents:
    """Reads a folder with all below it, an archive or one file.

    Attributes:
        texts: Each file's name and its text.
        unread: For each other file, a sentence that names it and says why it was not read.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a folder of text files.")
        self.texts: list[tuple[str, str]] = []
        self.unread: dict[str, str] = {}
        total = 0
        for file in self._files(path, set()):
            for name, text in self._read(file):
                self.texts.append((name, text))
                if (total := total + len(text)) > MAX_CHARACTERS:
                    raise InputError(f"{path} holds more than {MAX_CHARACTERS:,} characters. Give a part of it.")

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

    def _read(self, path: Path) -> Iterator[tuple[str, str]]:
        try:
            for member in archives.members(path):
                try:
                    yield member.label, _text(member)
                except InputError as error:
                    self.unread[member.label] = str(error)
        except InputError as error:
            self.unread[str(path)] = str(error)


def _text(member: archives.Member) -> str:
    not_text = InputError(f"{member.label} is not plain text. To ask about it, save it as text.")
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

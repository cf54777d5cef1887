"""Read files as text, whatever their compression, encoding and line ends."""

import codecs
import io
import locale
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate, chain
from pathlib import Path
from typing import BinaryIO

from xopen import xopen

from workbench.core.errors import InputError, WorkbenchError
from workbench.io.input_tracking import record_input
from workbench.io.workbooks import is_workbook, read_worksheet

MAX_TEXT_BYTES = 4 << 30  # after decompression; bounds memory
MAX_LINE_LENGTH = 1 << 29  # characters; bounds the memory of one block
RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO = 64 << 20, 250  # real files compress 3 to 50 times
BLOCK_BYTES, HEAD_BYTES = 1 << 22, 1 << 16
UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16")
NOT_TEXT_MESSAGE = "it is neither a text file nor a workbook, or it is damaged"


def iter_byte_blocks(path: Path, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Yield decompressed blocks, each extended by up to `size` bytes to the end of its line."""
    record_input(path)
    if is_workbook(path):
        text = read_worksheet(path).text
        yield from (text[start : start + size] for start in range(0, len(text), size))
        return
    try:
        # Reopened without its name, so that xopen detects compression by content, not suffix.
        with path.open("rb") as file, open(file.fileno(), "rb", closefd=False) as compressed:
            yield from _iter_decompressed_blocks(compressed, size, path)
    except InputError:
        raise
    except Exception as error:  # each compression library has its own exceptions
        cause = getattr(error, "strerror", "") or "the compressed file is cut off or damaged"
        raise InputError(path, cause) from error


def _iter_decompressed_blocks(compressed: BinaryIO, size: int, path: Path) -> Iterator[bytes]:
    total = 0
    with xopen(compressed, "rb", threads=0) as file:
        while block := file.read(size) + file.readline(size):
            total += len(block)
            if total > max(RATIO_EXEMPT_BYTES, MAX_COMPRESSION_RATIO * compressed.tell()):
                cause = f"it unpacks to over the limit of {MAX_COMPRESSION_RATIO} times its size"
                raise InputError(path, f"{cause}; if it is valid, decompress it first")
            yield block


_stated_encodings: dict[Path, str] = {}  # not a context variable, which worker threads would lack


@contextmanager
def use_encoding(paths: Sequence[Path], encoding: str) -> Iterator[None]:
    """Decode `paths` as `encoding` within the block, unless it is ""."""
    try:
        b"\n".decode(encoding or "ascii", "ignore")
    except LookupError as error:
        raise WorkbenchError(
            f"--encoding must name a code page, such as cp1250, not {encoding}."
        ) from error
    stated = dict.fromkeys([path for path in paths if encoding and not is_workbook(path)], encoding)
    _stated_encodings.update(stated)
    try:
        yield
    finally:
        for path in stated:
            _stated_encodings.pop(path, None)


def detect_encoding(data: bytes) -> str:
    """Choose between Unicode and the local Excel code page; a few names cannot identify others."""
    from chardet import detect

    code_page = (
        local_encoding if (local_encoding := locale.getencoding()).startswith("cp") else "cp1252"
    )
    candidates = (*UNICODE_ENCODINGS, code_page)
    detected = detect(
        data, max_bytes=len(data), include_encodings=candidates, no_match_encoding=code_page
    )
    return detected["encoding"] or code_page


def iter_text_blocks(path: Path, size: int = BLOCK_BYTES) -> Iterator[str]:
    """Yield text with LF line ends. The first non-ASCII block determines the encoding."""
    decoder, line_ends = None, io.IncrementalNewlineDecoder(None, translate=True)
    for block in iter_byte_blocks(path, size):
        if not decoder and not block.isascii():
            terminated = block + b"\n" * (len(block) < size)  # or a final é looks like cut UTF-8
            encoding = _stated_encodings.get(path) or detect_encoding(terminated)
            decoder = codecs.getincrementaldecoder(encoding)()
        try:
            text = decoder.decode(block) if decoder else block.decode()
        except UnicodeError as error:
            cause = "its encoding is unknown, or changes midway; save it as UTF-8"
            raise InputError(path, NOT_TEXT_MESSAGE if b"\0" in block else cause) from error
        if "\0" in text:
            raise InputError(path, NOT_TEXT_MESSAGE)
        text = line_ends.decode(text).replace("\ufeff", "")  # concatenated files repeat the BOM
        yield unicodedata.normalize("NFC", text)  # macOS may store é decomposed
    if remainder := line_ends.decode("", final=True):
        yield remainder


def iter_line_blocks(path: Path, size: int = BLOCK_BYTES) -> Iterator[str]:
    """Yield blocks of complete lines. The last ends in LF only if the file does."""
    pending: list[str] = []
    for block in iter_text_blocks(path, size):
        if pending and block and (end := block.find("\n") + 1):
            yield "".join([*pending, block[:end]])
            pending, block = [], block[end:]
        pending.append(block)
        if sum(map(len, pending)) > MAX_LINE_LENGTH:
            raise InputError(path, f"a line is longer than the limit of {MAX_LINE_LENGTH >> 20} MB")
    if remainder := "".join(pending):
        yield remainder


def iter_size_checked_blocks(path: Path) -> Iterator[str]:
    """Yield the line blocks of a non-empty file that the caller will hold in memory entirely.

    The size is measured first, which is far faster than parsing up to the limit.
    """
    sizes = chain([path.stat().st_size], accumulate(map(len, iter_byte_blocks(path))))
    if any(size > MAX_TEXT_BYTES for size in sizes):
        raise InputError(path, f"it holds more than the limit of {MAX_TEXT_BYTES >> 30} GB")
    is_empty = True
    for block in iter_line_blocks(path, BLOCK_BYTES):
        is_empty = is_empty and block.isspace()
        yield block
    if is_empty:
        raise InputError(path, "the file is empty")


def read_text(path: Path) -> str:
    return "".join(iter_size_checked_blocks(path))


def read_head(path: Path) -> str:
    """Return the first lines, for format detection and previews, or "" for a directory."""
    return "" if path.is_dir() else next(iter_text_blocks(path, HEAD_BYTES), "")


def format_encoding_note(path: Path) -> str:
    """Return a note with a word by which to check the detected encoding, or "" for Unicode."""
    data = b"" if path.is_dir() or path in _stated_encodings else next(iter_byte_blocks(path), b"")
    if data.isascii() or (encoding := detect_encoding(data)).lower() in UNICODE_ENCODINGS:
        return ""
    words = re.split(r"[\t\r\n ,;|]", data.decode(encoding, "replace"))
    word = next(word for word in words if not word.isascii())[:40]
    return (
        f'{path.name} is not in UTF-8, and was read as {encoding}. If "{word}" is misspelt, '
        "save the file as UTF-8, or name its code page with --encoding."
    )

"""The records of .fpc and .ace files: an opening line such as BAC : "name", then tagged lines."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from workbench.core.errors import InputError
from workbench.io.numbers import parse_number
from workbench.methods.clones.datasets import CloneMarker
from workbench.methods.clones.library.annotations import AnnotationCollector

_OPENER = re.compile(r'(\w+)\s*:\s*"(.+)"|(\w+)\s+:\s+(\S+)')
REMARK_TAGS = ("remark", "fpc_remark")


class TaggedLine(NamedTuple):
    number: int
    tag: str  # the first word, in lower case
    text: str  # the whole line

    @property
    def words(self) -> list[str]:
        """The words after the tag."""
        return self.text.split()[1:]

    @property
    def value(self) -> str:
        """The text in quotation marks, or else all that follows the tag."""
        rest = self.text[len(self.tag) :].strip()
        return rest[1 : rest.rindex('"')] if rest[:1] == '"' and rest.count('"') > 1 else rest


class TaggedRecord(NamedTuple):
    number: int
    kind: str  # BAC, Clone, Marker_STS, ...
    name: str
    lines: list[TaggedLine]

    @property
    def is_marker(self) -> bool:
        return self.kind.lower().startswith("marker")


def iter_tagged_lines(text: str) -> Iterator[TaggedLine]:
    for line_number, line in enumerate(text.split("\n"), 1):
        if line := line.strip():
            yield TaggedLine(line_number, line.split(None, 1)[0].lower(), line)


def iter_records(lines: Iterable[TaggedLine], path: Path) -> Iterator[TaggedRecord]:
    record = None
    for line in lines:
        if ":" in line.text and (match := _OPENER.fullmatch(line.text)):
            if record:
                yield record
            record = TaggedRecord(line.number, match[1] or match[3], match[2] or match[4], [])
        elif record:
            record.lines.append(line)
        elif '"' in line.text and not line.tag.startswith("//"):  # else a title or a comment
            raise InputError(
                path, 'expected the start of a record, such as BAC : "name"', line.number
            )
    if record:
        yield record


def collect_clone(record: TaggedRecord, collector: AnnotationCollector) -> None:
    for line in record.lines:
        if line.tag.startswith("positive_"):
            collector.add_hit(record.name, line.value, line.text[len("positive_") : len(line.tag)])
        elif line.tag in REMARK_TAGS:
            collector.add_remark(record.name, line.value)


def collect_marker(record: TaggedRecord, collector: AnnotationCollector, path: Path) -> None:
    chromosome, position, framework, remarks = "", None, False, []
    for line in record.lines:
        if line.tag == "anchor_bin":
            chromosome = line.value
        elif line.tag in ("anchor_pos", "global_position"):
            position_text, kind, *_ = *line.words, "", ""
            if (position := parse_number(position_text)) is None:
                raise InputError(
                    path, f"the position of {record.name} is not a number", line.number
                )
            framework = kind.upper().startswith("F")
            if line.tag == "global_position":
                chromosome, position = f"{position // 1000:.0f}", round(position % 1000, 6)
        elif line.tag == "remark":
            remarks.append(line.value)
        elif line.tag.startswith("positive_"):
            collector.add_hit(line.value, record.name)
    kind = record.kind.partition("_")[2] or CloneMarker.type
    collector.add_marker(
        record.name, CloneMarker(kind, chromosome, position, framework, tuple(remarks))
    )

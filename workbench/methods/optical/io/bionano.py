"""Header parsing shared by the Bionano formats."""

import re

from workbench.methods.optical.io.lines import COMMENT_PATTERN


def parse_header_value(head: str, key: str) -> str:
    """Return the value of the first line "# key: value"; `key` is a regular expression."""
    match = re.search(rf'(?mi){COMMENT_PATTERN}\s*{key}\s*:[ \t;,"]*([^\t\n"]*)', head)
    return match[1].strip(" ;,") if match else ""


def parse_header_enzyme(head: str, channel: int) -> str:
    enzyme = parse_header_value(head, rf"Nickase Recognition Site {channel}").partition(";")[0]
    if parse_header_value(head, "Label Channels") == "1":  # two enzymes may share its dye
        second = parse_header_value(head, "Nickase Recognition Site 2").partition(";")[0]
        if second.lower() not in ("", "unknown", enzyme.lower()):
            enzyme = f"{enzyme},{second}"
    return "" if enzyme.lower() == "unknown" else enzyme


def parse_column_names(head: str, tag: str = "h") -> list[str]:
    """Return the column names of the header line "#`tag`", in lower case."""
    match = re.search(rf'(?mi){COMMENT_PATTERN}{tag}[ \t;,"]+(.*)', head)
    return re.findall(r'[^\s;,"]+', match[1].lower()) if match else []

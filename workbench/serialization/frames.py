"""Trees as checksummed frames of bytes: the entries of the journal and of a stored history.

A frame is its length and CRC-32, then that many bytes of zlib data. They decompress to a line of
JSON followed by the bytes of its arrays.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from workbench.core.array_types import AnyArray, IntArray
from workbench.serialization import converters

HEADER = struct.Struct("<II")
MAX_COMPRESSION_RATIO = 400  # at compression level 1, zlib cannot exceed about 230


def pack_frame(tree: object) -> bytes:
    body = bytearray()

    def store_array(array: AnyArray) -> object:
        is_text = converters.is_text(array)
        raw = converters.pack_text(array) if is_text else array
        start = len(body)
        body.extend(raw.tobytes())
        return {"type": "text" if is_text else raw.dtype.str, "bytes": [start, len(body)]}

    payload = zlib.compress(converters.to_json(tree, store_array) + b"\n" + body, 1)
    return HEADER.pack(len(payload), zlib.crc32(payload)) + payload


def unpack_frames(data: bytes) -> Iterator[tuple[Any, int]]:
    """Yield each tree and its frame's end offset, up to the first truncated or corrupt frame."""
    offset = 0
    while offset + HEADER.size <= len(data):
        length, checksum = HEADER.unpack_from(data, offset)
        offset += HEADER.size + length
        payload = data[offset - length : offset]
        if not length or len(payload) < length or zlib.crc32(payload) != checksum:
            return
        decompressor = zlib.decompressobj()
        content = decompressor.decompress(payload, MAX_COMPRESSION_RATIO * length)
        if not decompressor.eof:
            raise ValueError(f"the frame's compression ratio exceeds {MAX_COMPRESSION_RATIO}")
        yield _parse_content(content), offset


def pack_stack(trees: Iterable[object]) -> IntArray:
    """Return the concatenated frames as a uint8 array."""
    return np.frombuffer(b"".join(map(pack_frame, trees)), np.uint8)


def unpack_stack(stack: IntArray) -> list[Any]:
    """Unlike a journal, a stack must end with a complete frame."""
    frames = list(unpack_frames(stack.tobytes()))
    if stack.nbytes != (frames[-1][1] if frames else 0):
        raise ValueError("the stack has a truncated or corrupt frame")
    return [tree for tree, _ in frames]


def _parse_content(content: bytes) -> Any:
    line, _, body = content.partition(b"\n")
    remaining_bytes = len(body)

    def load_array(reference: dict[str, Any]) -> AnyArray:
        nonlocal remaining_bytes
        raw = body[slice(*reference["bytes"])]
        if (remaining_bytes := remaining_bytes - len(raw)) < 0:
            raise ValueError("the byte ranges of the frame's arrays overlap")
        if reference["type"] == "text":
            return converters.unpack_text(np.frombuffer(raw, np.uint8))
        return np.frombuffer(raw, reference["type"])

    return converters.from_json(line, load_array)

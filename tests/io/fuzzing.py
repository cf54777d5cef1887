"""Seeded corruption of files and arrays, and the invariants of whatever is then read."""

import re
from collections import Counter

import numpy as np

from workbench.compute.jobs import Job
from workbench.core.errors import WorkbenchError
from workbench.maps.history import History
from workbench.project import validation
from workbench.services.import_files import read_files

FUZZ_TOKENS = [
    *("", "0", "-1", "-0", "1e308", "1e-320", "nan", "inf", "9" * 10, "9" * 19, "9" * 5000, "²"),
    *(
        '"',
        '""',
        "'",
        "\\",
        ",",
        ";",
        "\t",
        "|",
        " ",
        "\n",
        "\r",
        "\n\n",
        "#",
        ">",
        "*",
        "=",
        "(1,1)",
    ),
    *("\0", "\x0c", "\x85", "\u2028", "\ufeff", "é", "İ", "٣", "-", ".", "NA", "x" * 140_000),
]


def corrupt_text(text, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        text = _mutate_text(text, rng)
    data = text.encode()
    if rng.random() < 0.1:
        index = rng.randrange(len(data) + 1)
        data = data[:index] + rng.randbytes(rng.randint(1, 3)) + data[index + 1 :]
    return data


def _mutate_text(text, rng):
    tokens = re.split(r"(\n)" if rng.random() < 0.3 else r"([\s,;\"]+)", text)
    # Favour the header, which has the most parsing code.
    index = rng.randrange(len(tokens) if rng.random() < 0.6 else min(len(tokens), 40))
    other_index = rng.randrange(len(tokens))
    match rng.randrange(8):
        case 0:
            return text[: rng.randrange(len(text) + 1)]
        case 1:
            del tokens[index : index + rng.choice([1, 2, 2, 30])]
        case 2:
            tokens[index:index] = tokens[other_index : other_index + 2] * rng.choice([1, 3])
        case 3:
            tokens[index], tokens[other_index] = tokens[other_index], tokens[index]
        case 4:
            tokens.insert(index, rng.choice(FUZZ_TOKENS))
        case _:
            tokens[index] = rng.choice(FUZZ_TOKENS)
    return "".join(tokens)


def fuzz_reader(sample, directory, rng, rounds):
    """Detect the format of half of the files. Whatever is read must pass validation."""
    outcomes = Counter()
    for round_index in range(rounds):
        path = sample.write_files(directory, corrupt_text(sample.text, rng))
        format = sample.reader if round_index % 2 else None
        try:
            imported = read_files([path], format=format, options=dict(sample.options), job=Job(1))
        except WorkbenchError:
            outcomes["refused"] += 1
            continue
        for data in imported.datasets:
            validation.validate_dataset(data)
            assert len(set(data.names.tolist())) == len(data)
        for map in imported.maps:
            validation.validate_history(History(map), {data.id: data for data in imported.datasets})
        outcomes["read"] += 1
    return outcomes


def iter_arrays(tree, path=()):
    if isinstance(tree, np.ndarray):
        yield path, tree
    elif isinstance(tree, dict):
        for key, branch in tree.items():
            yield from iter_arrays(branch, (*path, key))


def replace_value(tree, path, value):
    return tree | {path[0]: replace_value(tree[path[0]], path[1:], value)} if path else value


def iter_corrupted_arrays(array, rng):
    """Yield a description and a corrupted copy of `array`, as a valid checksum would admit."""
    if not array.size:
        return
    yield "cut short", array[: len(array) // 2]
    yield "reversed", array[::-1].copy()
    if array.dtype.kind in "if":
        huge = np.iinfo(array.dtype).max if array.dtype.kind == "i" else 1e30
        for value in (huge, -100, *[np.nan] * (array.dtype.kind == "f")):
            changed = array.copy()
            changed.flat[rng.choice([array.size - 1, rng.randrange(array.size)])] = value
            yield f"one of {value:.3g}", changed

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from workbench.core import arrays
from workbench.core.formatting import format_count, format_flaw_counts, get_natural_sort_key

SMALL = st.integers(0, 9)


@given(st.lists(st.lists(SMALL), min_size=1), st.data())
def test_gather_ragged_returns_selected_lists(lists, data):
    selected = data.draw(st.lists(st.integers(0, len(lists) - 1)))
    flat = np.array([value for values in lists for value in values], int)
    offsets = arrays.compute_offsets([len(values) for values in lists])
    new_offsets, entries = arrays.gather_ragged(offsets, np.array(selected, int))
    actual = [
        flat[entries[new_offsets[index] : new_offsets[index + 1]]].tolist()
        for index in range(len(selected))
    ]
    assert actual == [lists[index] for index in selected]


@given(st.lists(SMALL))
def test_indices_are_grouped_by_key(keys):
    actual = [values.tolist() for values in arrays.group_indices_by_key(np.array(keys, int))]
    assert actual == [
        [index for index, k in enumerate(keys) if k == key] for key in sorted(set(keys))
    ]


@given(st.lists(st.lists(st.tuples(SMALL, SMALL))))
def test_pairs_are_distinct_and_sorted(lists):
    actual = arrays.deduplicate_pairs(
        np.array(values, np.int32).reshape(-1, 2).T for values in lists
    )
    expected = sorted({tuple(sorted(pair)) for values in lists for pair in values})
    assert list(map(tuple, actual.T.tolist())) == expected


def test_positions_are_split_at_gaps():
    actual = arrays.split_at_gaps(np.array([0, 1, 3, 6, 7.5]), 2)
    assert [values.tolist() for values in actual] == [[0, 1, 2], [3, 4]]


def test_n50():
    assert (
        arrays.compute_n50(np.array([2, 8, 3, 3, 4])) == 4 and arrays.compute_n50(np.empty(0)) == 0
    )


def test_formatting():
    assert (format_count(1.2, "contig"), format_count(1200, "contig")) == (
        "1 contig",
        "1,200 contigs",
    )
    assert sorted(["chr10", "chr2"], key=get_natural_sort_key) == ["chr2", "chr10"]
    assert format_flaw_counts("Flagged", np.array(["b", "", "a", "b"])) == ["Flagged: 1 a, 2 b."]
    assert format_flaw_counts("Flagged", np.array([""])) == []

"""The demo project's records, corrupted in ways that checksums do not detect."""

import lzma

from tests.io.fuzzing import iter_arrays, iter_corrupted_arrays, replace_value
from workbench.maps.history import History
from workbench.plugins.registry import load_method
from workbench.project import migrations, validation
from workbench.project.schema import decode_dataset, decode_map
from workbench.serialization import hdf5
from workbench.services.demo.demo_project import DEMO_ARCHIVE


def read_demo_records(directory):
    (path := directory / "demo.cwb").write_bytes(lzma.decompress(DEMO_ARCHIVE.read_bytes()))
    return migrations.migrate_file(hdf5.read_file(path))


def iter_corrupted_maps(records, rng):
    """Yield a description, a map's tree and the trees of its datasets."""
    by_id = {tree["id"]: tree for name, tree in records.items() if name.startswith("datasets/")}
    maps = {tree["method"]: tree for name, tree in records.items() if name.startswith("maps/")}
    for method, map in maps.items():
        fields = {key: value for key, value in map.items() if key != "history"}
        original = {"map": fields} | {key: by_id[key] for key in map["datasets"]}
        for path, array in iter_arrays(original):
            for corruption, corrupted in iter_corrupted_arrays(array, rng):
                trees = replace_value(original, path, corrupted)
                yield (
                    (method, "/".join(path[1:]), corruption),
                    trees.pop("map"),
                    list(trees.values()),
                )


def load_validated(map_tree, data_trees):
    """Convert and validate the trees as the loader does; return None if it would reject them."""
    try:
        datasets = [decode_dataset(tree) for tree in data_trees]
        for data in datasets:
            validation.validate_dataset(data)
        map = decode_map(map_tree)
        validation.validate_history(History(map), {data.id: data for data in datasets})
    except Exception:
        return None
    return map, datasets


def run_analyzer(map, datasets):
    """Call enough of the analyzer to pass every array to the kernels."""
    analyzer = load_method(map.method).create_analyzer(map, datasets)
    group = min(map.groups, key=lambda key: (len(map.rows(key)) < 5, len(map.rows(key))))
    items = map.placements.item[map.rows(group)][:5]
    analyzer.compute_group_scores(map, group)
    analyzer.find_links(items)
    analyzer.explain_pair(int(items[0]), len(map.items) - 1)

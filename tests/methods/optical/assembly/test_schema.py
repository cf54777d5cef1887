"""Values that the views and the exports cannot use are rejected when the project opens."""

import numpy as np
import pytest

from tests.io.fuzzing import replace_value
from workbench.methods.optical.schema import validate_map
from workbench.project.schema import decode_map, encode_map
from workbench.serialization.shapes import InconsistentDataError


@pytest.mark.parametrize(
    ("path", "corrupt"),
    [
        ("alignments/strand", lambda values: values * 2),
        ("alignments/stretch", lambda values: values * 0),
        ("alignments/target_end", lambda values: values * np.nan),
        ("alignments/pairs/query_site", lambda values: values // 2),
        ("contigs/coverage", lambda values: values * np.inf),
        ("noise/floor_sd", lambda _: 0.0),
    ],
)
def test_corrupt_assembly_is_rejected(assembly_project, path, corrupt):
    map, keys = assembly_project.map(), ["model", *path.split("/")]
    validate_map(map, datasets := assembly_project.datasets_of(map))
    value = tree = encode_map(map)
    for key in keys:
        value = value[key]
    with (
        np.errstate(invalid="ignore"),
        pytest.raises(InconsistentDataError, match="|".join(keys[1:])),
    ):
        validate_map(decode_map(replace_value(tree, keys, corrupt(value))), datasets)

from hypothesis import strategies as st

from workbench.methods.clones.io.formats import READERS
from workbench.services.import_files import read_files

NAMES = st.from_regex(r"[a-z]{1,3}[0-9]{1,4}[A-P][0-9]{2}", fullmatch=True)
LIBRARIES = st.dictionaries(
    NAMES, st.lists(st.integers(20, 60_000), min_size=2, max_size=8), min_size=2, max_size=6
)


def import_text(directory, name, text, **options):
    (directory / name).write_text(text, encoding="utf-8")
    return read_files([directory / name], READERS, options=options)


def get_lanes(data):
    """Return each clone's bands, paired with their channel names if there are any."""
    bands = [round(band, 3) for band in data.bands.tolist()]
    if data.channel_names != ("",):
        bands = [(data.channel_names[c], b) for c, b in zip(data.channels, bands, strict=True)]
    return {
        name: bands[data.get_lane_slice(clone)] for clone, name in enumerate(data.names.tolist())
    }


def sort_bands(library):
    return {name: sorted(bands) for name, bands in library.items()}

"""The names of the methods. This module imports nothing, so that `--help` is fast."""

METHOD_DESCRIPTIONS = {
    "clones": "Maps from restriction fingerprints of clones.",
    "probes": "Maps from hybridizations of probes to clones.",
    "markers": "Genetic maps from genotyped markers.",
    "optical": "Alignments and consensus maps from optical maps of single molecules.",
    "anchoring": "",  # it has no commands under its name; see `workbench anchor`
}

"""The registry of methods: the only module that imports a method by its name."""

import importlib
from functools import cache

from workbench.core.errors import WorkbenchError
from workbench.plugins.interfaces import Method
from workbench.plugins.names import METHOD_DESCRIPTIONS


@cache
def load_method(name: str) -> Method:
    if name not in METHOD_DESCRIPTIONS:
        raise WorkbenchError(f"This version of Contig Workbench has no method called {name}.")
    return importlib.import_module(f"workbench.methods.{name}.plugin").METHOD


def list_methods() -> list[Method]:
    return [load_method(name) for name in METHOD_DESCRIPTIONS]

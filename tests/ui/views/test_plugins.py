"""Loading of the methods' views."""

import sys

import pytest

from ui.views.plugins import load_method_ui
from workbench.plugins.registry import list_methods


def test_every_method_has_views():
    assert all(load_method_ui(method.name).views for method in list_methods())


def test_missing_views_module_raises(monkeypatch):
    monkeypatch.setitem(sys.modules, "ui.methods.probes.views", None)
    with pytest.raises(ModuleNotFoundError, match=r"ui\.methods\.probes\.views"):
        load_method_ui("probes")

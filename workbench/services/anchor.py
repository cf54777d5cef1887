"""The invocation of the anchoring recipe, whose inputs are a project's contigs and maps."""

from collections.abc import Mapping

from workbench.methods.anchoring.plugin import METHOD, RECIPE
from workbench.methods.anchoring.settings import AnchorSelection, AnchorSettings
from workbench.services.run_recipe import RecipeInvocation


def create_anchor_invocation(
    settings: AnchorSettings,
    contigs: str | None = None,
    weights: Mapping[str, float] | None = None,
    name: str | None = None,
    afresh: bool = False,
) -> RecipeInvocation:
    selection = AnchorSelection(contigs, weights or {})
    return RecipeInvocation(METHOD, RECIPE, {}, settings, {}, None, name, afresh, selection)

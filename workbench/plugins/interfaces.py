"""The interfaces that a method implements."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar

from workbench.compute.jobs import Job
from workbench.core.charts import Columns
from workbench.core.datasets import Dataset
from workbench.core.errors import WorkbenchError
from workbench.core.formatting import format_count
from workbench.core.settings import Settings
from workbench.maps.analyzer import MapAnalyzer
from workbench.maps.model import Constraint, ConstraintType, Map
from workbench.maps.tables import count_items
from workbench.plugins.planner import Planner

if TYPE_CHECKING:
    from workbench.plugins.schema import MethodSchema

SettingsT = TypeVar("SettingsT", bound=Settings, covariant=True)


class Imported(NamedTuple):
    datasets: tuple[Dataset, ...]
    maps: tuple[Map, ...] = ()
    notes: tuple[str, ...] = ()  # messages for the user, one sentence each


def combine_imports(parts: Iterable[Imported]) -> Imported:
    return Imported(*(sum(fields, ()) for fields in zip(Imported(()), *parts, strict=True)))


@dataclass(frozen=True)
class Reader:
    name: str
    title: str
    suffixes: tuple[str, ...]  # for file dialogs
    # Returns a confidence from 0 (not this format) to 1, given the path and the first lines of its
    # text ("" for a directory; tab-separated rows for a spreadsheet).
    detect: Callable[[Path, str], float]
    read: Callable[[Sequence[Path], Any, Job], Imported]  # paths, options, job
    options: type[Settings] = Settings
    sidecar_suffixes: tuple[str, ...] = ()  # files that it finds itself beside the main file
    reads_finished_maps: bool = False  # maps and references imply nothing about other files


@dataclass(frozen=True)
class Writer:
    name: str
    title: str
    suffixes: tuple[str, ...]
    write: Callable[[Path, Map, Sequence[Dataset], Job], None]  # must write atomically
    supports_map: Callable[[Map], bool] = lambda _: True  # for methods with several kinds of map
    sidecar_suffixes: tuple[str, ...] = ()  # of files that a reader would take as part of it


def create_table_writer(
    name: str,
    title: str,
    compute_columns: Callable[[Map, Sequence[Any], Job], Columns],
    supports_map: Callable[[Map], bool] = lambda _: True,
) -> Writer:
    """Return a writer of the table `compute_columns` gives, in the format of the file's suffix."""

    def write_columns(path: Path, map: Map, datasets: Sequence[Dataset], job: Job) -> None:
        from workbench.io.table_output import write_table

        write_table(path, compute_columns(map, datasets, job))

    return Writer(name, title, (".tsv", ".csv", ".xlsx"), write_columns, supports_map)


@dataclass(frozen=True)
class RecipeInput:
    """Data that a recipe takes. The first is the command's argument; the others are options."""

    name: str
    help: str
    kinds: tuple[type[Dataset], ...]
    required: bool = True
    multiple: bool = False
    readers: tuple[Reader, ...] = ()  # replaces the method's readers, for another method's data


@dataclass(frozen=True, eq=False)
class BuildRequest(Generic[SettingsT]):
    """The inputs of one build."""

    inputs: Mapping[str, Sequence[Any]]  # RecipeInput.name -> datasets
    settings: SettingsT
    previous: Map | None = None  # the curated map whose constraints apply
    previous_datasets: Sequence[Any] = ()
    project_path: Path | None = None  # a long job stores its checkpoint beside this file
    recorded_choices: Mapping[str, Any] = field(default_factory=dict)  # join the provenance

    @property
    def datasets(self) -> list[Dataset]:
        return [dataset for datasets in self.inputs.values() for dataset in datasets]

    def get_constraints(self, constraint_type: ConstraintType) -> list[Constraint]:
        constraints = self.previous.constraints.values() if self.previous else ()
        return [constraint for constraint in constraints if constraint.type is constraint_type]


class ProjectContents(Protocol):
    """Read access to a project, for a recipe that selects its own inputs."""

    @property
    def datasets(self) -> list[Dataset]:
        """Oldest first."""

    @property
    def maps(self) -> list[Map]:
        """Oldest first."""

    def datasets_of(self, map: Map) -> list[Dataset]: ...


class SelectedInputs(NamedTuple):
    """The fields of a `BuildRequest` that `Recipe.select_inputs` determines."""

    inputs: Mapping[str, Sequence[Any]]
    previous: Map | None
    recorded_choices: Mapping[str, Any]


@dataclass(frozen=True)
class Recipe:
    """One way to build a map, from either `inputs` or `select_inputs`.

    A recipe with `inputs` gets the command `workbench METHOD VERB` and a dialog in the window.
    """

    verb: str
    title: str
    inputs: tuple[RecipeInput, ...]
    settings: type[Settings]
    build: Callable[[BuildRequest[Any], Job], Map]  # receives an instance of `settings`
    extends: bool = False  # it adds to `BuildRequest.previous`, which is then required
    # Selects the inputs from a project, given the recipe's selection record (None for defaults).
    select_inputs: Callable[[ProjectContents, Any], SelectedInputs] | None = None


class Simulation(Protocol):
    """A `Settings` record that describes an experiment whose true map is known."""

    def write_files(self, directory: Path, seed: int) -> list[Path]:
        """Write the input files and truth.tsv to `directory`, and return the input files."""


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    item_noun: str  # singular; the plural adds an s
    group_noun: str
    score_label: str
    operations: frozenset[str]  # the layout operations of `edits` that apply
    dataset_types: tuple[type[Dataset], ...]
    readers: tuple[Reader, ...]
    writers: tuple[Writer, ...]
    recipes: tuple[Recipe, ...]
    create_analyzer: Callable[[Map, Sequence[Any]], MapAnalyzer]  # from a map and its datasets
    load_schema: Callable[[], "MethodSchema"]
    simulations: Mapping[str, Simulation] = field(default_factory=dict)
    evaluate: Callable[[Map, Path], dict[str, float]] | None = None  # against a truth.tsv
    planner: Planner | None = None

    @property
    def file_recipes(self) -> list[Recipe]:
        """The recipes that take files or datasets as `inputs`."""
        return [recipe for recipe in self.recipes if recipe.inputs]

    def format_summary(self, map: Map) -> str:
        totals = count_items(map)
        groups = format_count(totals["groups"], self.group_noun)
        flagged = f"; {totals['flagged']:,} flagged" if totals["flagged"] else ""
        return f"{totals['placed']:,} of {totals['items']:,} {self.item_noun}s in {groups}{flagged}"

    def list_readers(self, recipe: Recipe) -> list[Reader]:
        return [
            reader
            for recipe_input in recipe.inputs
            for reader in recipe_input.readers or self.readers
        ]

    def get_recipe(self, verb: str) -> Recipe:
        for recipe in self.recipes:
            if recipe.verb == verb:
                return recipe
        raise WorkbenchError(f"{self.title} has no job called {verb}.")

"""`workbench METHOD VERB`: one command for each recipe, generated from its description."""

import time
from functools import partial
from pathlib import Path
from typing import Any

import click

from workbench.cli import options
from workbench.cli.messages import echo_build_summary
from workbench.plugins.interfaces import Method, Recipe
from workbench.plugins.names import METHOD_DESCRIPTIONS
from workbench.plugins.registry import load_method
from workbench.project.project import Project
from workbench.services.run_recipe import RecipeInvocation, run_recipe


def create_method_group(name: str) -> click.Group:
    method = load_method(name)
    commands = [_create_command(method, recipe) for recipe in method.file_recipes]
    return click.Group(name, commands=commands, help=METHOD_DESCRIPTIONS[name])


def _create_command(method: Method, recipe: Recipe) -> click.Command:
    main_input, *other_inputs = recipe.inputs
    parameters = [
        click.Argument([main_input.name], type=options.PATH, nargs=-1, required=True),
        *(
            click.Option(
                [f"--{recipe_input.name}"],
                type=options.PATH,
                multiple=True,
                required=recipe_input.required,
                help=recipe_input.help,
            )
            for recipe_input in other_inputs
        ),
        click.Option(["--name"], help="A name for the new map."),
        options.create_format_option(main_input.readers or method.readers),
        *options.create_setting_options(recipe.settings, method.list_readers(recipe)),
    ]
    command = options.SectionedCommand(
        recipe.verb,
        params=parameters,
        callback=partial(_run_command, method, recipe),
        help=f"{recipe.title}.\n\n{main_input.name.upper()}: {main_input.help}",
    )
    if not recipe.extends:
        options.afresh_option(command)
    return options.scheduler_option(options.threads_option(options.output_option(command)))


def _run_command(
    method: Method,
    recipe: Recipe,
    output: Path,
    threads: int | None,
    scheduler: str,
    name: str | None,
    format: str | None,
    afresh: bool = False,
    **values: Any,
) -> None:
    start_time = time.perf_counter()
    settings = recipe.settings(**options.select_given_values(values, recipe.settings))
    reader_options = options.select_given_values(
        values, *(reader.options for reader in method.list_readers(recipe))
    )
    sources = {recipe_input.name: values[recipe_input.name] for recipe_input in recipe.inputs}
    invocation = RecipeInvocation(
        method, recipe, sources, settings, reader_options, format, name, afresh
    )
    with (
        Project(output, create=True) as project,
        options.create_terminal_job(threads, scheduler) as job,
    ):
        map, import_notes = run_recipe(project, invocation, job)
    echo_build_summary(output, map, import_notes, start_time)

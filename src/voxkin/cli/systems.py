"""`voxkin systems`."""

import click

from voxkin.cli import options
from voxkin.cli.output import show


@options.command("systems vq-map")
@click.argument("system", required=False)
@click.option(
    "--rate",
    type=click.Choice([8000, 16000]),
    default=16000,
    help="Show the settings for the band at this rate.",
)
@click.option("--preset", type=click.Choice(["paper"]), help="Show the paper's settings.")
@options.as_json
def systems(system: str | None, rate: int, preset: str | None, as_json: bool) -> None:
    """List the systems, or describe the settings of one SYSTEM."""
    from voxkin.frontend.inputs import InputKind
    from voxkin.settings import descriptions, flatten
    from voxkin.training.systems.registry import SYSTEMS, recipe_for

    if system is None:
        show(list(SYSTEMS), list(SYSTEMS), as_json=as_json)
    else:
        groups = recipe_for(system, InputKind(str(rate)), preset).groups
        settings, meanings = flatten(groups), descriptions(groups)
        lines = [f"{name} = {value}\n    {meanings[name]}" for name, value in settings.items()]
        show(settings, lines, as_json=as_json)

"""`voxkin systems` and `voxkin models`: what can be trained, and what needs no training."""

import click

from voxkin.cli import options
from voxkin.cli.output import show, table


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


@options.command("models --json")
@options.as_json
def models(as_json: bool) -> None:
    """List the models that need no training. Nothing is downloaded until one is used."""
    from voxkin.embedders.hub import PINNED
    from voxkin.model.model import BUILTIN

    own = "Voxkin's own network, fused with supervectors; the default"
    rows = [("builtin", BUILTIN.stat().st_size, True, own)]
    rows += [(it.name, it.size, it.is_in(it.path), it.description) for it in PINNED.values()]
    cells = [
        (name, f"{size / 1e6:.0f} MB", "installed" if here else "downloaded on first use", what)
        for name, size, here, what in rows
    ]
    others = "--model also takes an .onnx file, or owner/repository[/file.onnx] on Hugging Face."
    keys = "name", "bytes", "installed", "description"
    listed = [dict(zip(keys, row, strict=True)) for row in rows]
    show(listed, [*table(cells), others], as_json=as_json)

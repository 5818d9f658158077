"""`voxkin serve`."""

import os
import secrets
from typing import Any

import click

from voxkin.cli import options
from voxkin.errors import needing_extra

_COUNT = click.IntRange(1)


@options.command("serve --open", "serve --store calls.db --port 8080")
@options.store
@options.first_model
@click.option(
    "--open", "open_page", is_flag=True, help="Open the page, signed in. No token is printed."
)
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Beyond loopback, put TLS in front.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on.",
)
@click.option("--max-megabytes", "megabytes", type=_COUNT, help="The largest request.")
@click.option("--max-seconds", "seconds", type=_COUNT, help="The longest recording.")
@click.option("--max-concurrency", "concurrency", type=_COUNT, help="The most requests at once.")
@click.option(
    "--max-attempts",
    "speaker_attempts",
    type=_COUNT,
    help="The most attempts on one speaker in a minute.",
)
@click.option(
    "--max-requests", "token_requests", type=_COUNT, help="The most requests in a minute."
)
def serve(
    store: str | None, model: str | None, host: str, port: int, open_page: bool, **limits: Any
) -> None:
    """Serve the store over HTTP. The bearer token is $VOXKIN_TOKEN, or is made and printed."""
    with needing_extra("server"):
        from voxkin.service import app
        from voxkin.service.limits import Limits

    if not (token := os.environ.get("VOXKIN_TOKEN")):
        token = secrets.token_urlsafe(24)
        if not open_page:
            click.echo(f"Token: {token}")
    chosen = Limits(**{name: value for name, value in limits.items() if value})
    app.serve(
        app.create_app(store, token, model=model, limits=chosen), host, port, open_page=open_page
    )

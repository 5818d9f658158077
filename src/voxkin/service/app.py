"""Assembling and starting the service."""

import gc
import logging
import socket
import threading
import webbrowser
from functools import partial
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartParser

from voxkin.audio import shorten
from voxkin.errors import SettingsError, VoxkinError
from voxkin.files import PathLike
from voxkin.frontend.inputs import FEATURES
from voxkin.model.model import Model
from voxkin.service.connections import protocol
from voxkin.service.context import ServiceContext
from voxkin.service.guard import Guard
from voxkin.service.limits import Limits
from voxkin.service.live import converse
from voxkin.service.pages import Ticket, add_pages
from voxkin.service.refusals import response
from voxkin.service.routes import SCHEMAS, router
from voxkin.store.speakers import Store

_log = logging.getLogger(__name__)
_MIN_TOKEN_LENGTH = 8
_STREAM_MESSAGE_BYTES = 1 << 20


def create_app(
    store: PathLike | None,
    token: str,
    *,
    model: Model | PathLike | None = None,
    limits: Limits = Limits(),
) -> FastAPI:
    """The service for a store, which is made with `model` if it does not exist."""
    if len(token) < _MIN_TOKEN_LENGTH or not (token.isascii() and token.isprintable()):
        raise SettingsError(f"a token is at least {_MIN_TOKEN_LENGTH} printable ASCII characters")
    MultiPartParser.spool_max_size = limits.megabytes * 10**6  # or uploads would be put on disk
    context = ServiceContext(Store(store, model=model, max_seconds=limits.seconds), limits)
    _warm_up(context.store.model)
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    # FastAPI's documentation pages load scripts from elsewhere.
    app = FastAPI(
        title="Voxkin", version="1", docs_url=None, redoc_url=None, redirect_slashes=False
    )
    app.state.limits, app.state.ticket = limits, Ticket(token)
    app.add_middleware(Guard, token=token, limits=limits, registry=registry)
    app.include_router(router(context))
    app.router.add_websocket_route("/v1/stream", partial(converse, context))
    add_pages(app, app.state.ticket)

    @app.get("/v1/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/v1/metrics", include_in_schema=False)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer would repeat the input, which may be audio."""
        faults = (f"{fault['loc'][-1]}: {fault['msg']}" for fault in error.errors())
        return response(HTTPException(422, "; ".join(faults)))

    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        return response(error)

    app.openapi().setdefault("components", {}).setdefault("schemas", {}).update(SCHEMAS)
    return app


def serve(app: FastAPI, host: str, port: int, *, open_page: bool = False) -> None:
    """Answer requests until the process is stopped."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise VoxkinError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address, port = listener.getsockname()[:2]
    _log.info("Listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
    if open_page:
        local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        link = (
            f"http://{f'[{local}]' if ':' in local else local}:{port}/#{app.state.ticket.issue()}"
        )
        threading.Thread(target=_open_browser, args=[link], daemon=True).start()  # it may block
    # No access log: its paths would name the speakers.
    config = uvicorn.Config(
        app,
        http=protocol(app.state.limits.idle_seconds),
        log_level="warning",
        access_log=False,
        ws_max_size=_STREAM_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )
    # The command line collects cycles rarely. A server must do so often, past what it has loaded.
    gc.freeze()
    gc.set_threshold(2000)
    uvicorn.Server(config).run([listener])


def _open_browser(link: str) -> None:
    if not webbrowser.open(link):
        _log.info("No browser could be started. This link signs you in, once: %s", link)


def _warm_up(model: Model) -> None:
    """Load the kernels now, and not during somebody's first request."""
    if model.bands[0].kind is not FEATURES:
        example = Path(__file__).parents[1] / "examples" / "synthetic-john-1.ogg"
        model.compare(example, example)
        shorten.load_kernel()

"""Downloads, against a stand-in for the Hub on loopback, and the checks that follow them."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import networks
import pytest
from huggingface_hub import constants
from msgspec.structs import replace

import voxkin
from voxkin.embedders.hub import PINNED
from voxkin.model import pretrained

CAMPPLUS, FIGURES = PINNED["campplus"], pretrained.read_figures("campplus")
PINNED_PATH = f"/{CAMPPLUS.repository}/resolve/{CAMPPLUS.revision}/{CAMPPLUS.file}"


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Its `files` are by their addresses, and it lists the `requests` that it gets."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(path := self.path.partition("?")[0])
            body = server.files.get(path, b"")
            self.send_response(200 if body else 404)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", CAMPPLUS.revision)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 30)
        monkeypatch.setenv("VOXKIN_CACHE", str(tmp_path / "cache"))
        monkeypatch.chdir(tmp_path)
        yield server
        server.shutdown()


@pytest.fixture
def published(hub, monkeypatch, network):
    """A tiny network takes CAM++'s place, with its own hash and similarities."""
    data = hub.files[PINNED_PATH] = Path(network).read_bytes()
    pinned = CAMPPLUS._replace(size=len(data), sha256=hashlib.sha256(data).hexdigest())
    figures = replace(FIGURES, similarities=pretrained.similarities(pinned.network(Path(network))))
    monkeypatch.setitem(PINNED, "campplus", pinned)
    monkeypatch.setattr(pretrained, "read_figures", lambda _: figures)
    return network


def test_it_is_downloaded_once_and_only_when_asked_for(hub, published, cli, clips):
    assert not json.loads(cli("models", "--json")[1])[1]["installed"]
    for mistyped in "gone.voxkin", "models/gone.voxkin", "models/gone.onnx", Path("a/b"), "/a/b":
        with pytest.raises(voxkin.VoxkinError, match=r"(?i)no such file"):
            voxkin.Model.load(mistyped)
    assert not hub.requests
    _, printed, notes = cli("compare", clips["john-1"], clips["john-2"], "--model", "campplus")
    assert "llr " in printed
    assert "Downloading campplus" in notes
    hub.requests.clear()
    store = voxkin.Store("people.db", model="campplus")
    store.enroll("john", clips["john-1"])
    assert voxkin.Store("people.db", model=published).verify("john", clips["john-2"]).llr
    assert json.loads(cli("models", "--json")[1])[1]["installed"]
    assert not hub.requests


def test_a_wrong_download_is_not_kept_and_a_damaged_one_is_replaced(hub, published):
    right = hub.files[PINNED_PATH]
    hub.files[PINNED_PATH] = right[:-1] + b"x"
    with pytest.raises(voxkin.VoxkinError, match="wrong SHA-256"):
        voxkin.Model.load("campplus")
    assert not CAMPPLUS.path.exists()
    hub.files[PINNED_PATH] = right
    CAMPPLUS.path.write_bytes(right[:100])
    assert voxkin.Model.load("campplus").system == "campplus"


def test_without_the_hub_the_error_says_how_to_give_a_file(hub, published):
    hub.files.clear()
    with pytest.raises(voxkin.VoxkinError, match=f"Copy {CAMPPLUS.file} .* campplus=FILE"):
        voxkin.Model.load("campplus")
    assert voxkin.Model.load(f"campplus={networks.save('export.onnx', note='mine')}").calibrations


def test_another_network_does_not_get_the_calibration(hub, network):
    with pytest.raises(voxkin.VoxkinError, match="is not the network that campplus was calibrated"):
        voxkin.Model.load(f"campplus={network}")


def test_any_network_comes_from_the_hub_with_its_weights(hub, tmp_path, monkeypatch):
    networks.save(tmp_path / "n.onnx", external=True)
    for name in "n.onnx", "weights.bin":
        hub.files[f"/lab/voices/resolve/main/onnx/{name}"] = (tmp_path / name).read_bytes()
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda _: ["README.md", "onnx/n.onnx"])
    local = voxkin.Model.load("n.onnx")
    assert voxkin.Model.load("lab/voices").identity == local.identity
    hub.requests.clear()
    assert voxkin.Model.load("lab/voices/onnx/n.onnx").identity == local.identity
    assert not hub.requests


def test_the_figures_are_few_and_belong_to_the_built_in_models_cues():
    assert FIGURES.builtin == voxkin.Model.load().identity
    assert FIGURES.calibrations.keys() == voxkin.Model.load().calibrations.keys()
    assert pretrained.figures_path("campplus").stat().st_size < 20_000

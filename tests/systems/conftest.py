import networks
import pytest


@pytest.fixture(scope="session")
def network(tmp_path_factory):
    return networks.save(tmp_path_factory.mktemp("network") / "tiny.onnx")

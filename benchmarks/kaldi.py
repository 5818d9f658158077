"""Running Kaldi's programs as a peer. They are found on PATH, or in $KALDI_BIN."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import kaldi_native_io
import numpy as np

PATH = os.pathsep.join([os.environ.get("KALDI_BIN", ""), os.environ["PATH"]])
AVAILABLE = shutil.which("gmm-global-acc-stats", path=PATH) is not None


def run(script: str, folder: Path) -> float:
    """Run a shell script, and return its wall time in seconds."""
    environment = os.environ | {"PATH": PATH, "LC_ALL": "C", "OPENBLAS_NUM_THREADS": "1"}
    started = time.perf_counter()
    command = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    return time.perf_counter() - started


def write_frames(path: Path, matrices: dict[str, np.ndarray]) -> None:
    with kaldi_native_io.FloatMatrixWriter(f"ark:{path}") as writer:
        for name, matrix in matrices.items():
            writer.write(name, np.ascontiguousarray(matrix, np.float32))


def read_matrices(path: Path) -> list[np.ndarray]:
    with kaldi_native_io.SequentialFloatMatrixReader(f"ark:{path}") as reader:
        return [matrix.copy() for _, matrix in reader]


def read_vectors(path: Path) -> list[np.ndarray]:
    with kaldi_native_io.SequentialFloatVectorReader(f"ark:{path}") as reader:
        return [vector.copy() for _, vector in reader]


def write_gmm(path: Path, gmm) -> None:
    def tagged(tag: str, values: np.ndarray) -> bytes:
        kind = b"FV " if values.ndim == 1 else b"FM "
        sizes = b"".join(b"\x04" + size.to_bytes(4, "little") for size in values.shape)
        return f"<{tag}> ".encode() + kind + sizes + values.astype("<f4").tobytes()

    parts = {
        "WEIGHTS": gmm.weights,
        "MEANS_INVVARS": gmm.means / gmm.variances,
        "INV_VARS": 1 / gmm.variances,
    }
    path.write_bytes(
        b"\0B<DiagGMM> "
        + b"".join(map(tagged, parts, parts.values(), strict=True))
        + b"</DiagGMM> "
    )

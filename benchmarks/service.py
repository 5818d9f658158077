"""A steady load of five-second verifications on a server that this script starts, on loopback.

python benchmarks/service.py DATA [--rate 30] [--seconds 600]
"""

import argparse
import http.client
import os
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np

import voxkin

SPEAKERS, TOKEN = 40, secrets.token_hex()
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "multipart/form-data; boundary=b"}
FORM = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n%b\r\n--b--\r\n'


def load(server: subprocess.Popen, bodies: list[bytes], rate: float, seconds: float) -> np.ndarray:
    """Each request's latency and status, and the server's memory after it."""
    port = int(next(line for line in server.stderr if "Listening" in line).rpartition(":")[2])
    began = time.perf_counter() + 1

    def request(number: int) -> tuple[float, int, int]:
        due = began + number / rate  # latency counts from then, so a stall cannot hide
        time.sleep(max(0, due - time.perf_counter()))
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
            address = f"/v1/speakers/{number % SPEAKERS}/verify"
            connection.request("POST", address, bodies[number % len(bodies)], HEADERS)
            (response := connection.getresponse()).read()
        pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
        return time.perf_counter() - due, response.status, pages * os.sysconf("SC_PAGESIZE")

    with ThreadPoolExecutor(24) as pool:
        return np.array(list(pool.map(request, range(int(rate * seconds))))).T


def main(data: Path, rate: float, seconds: float, store: Path) -> None:
    for number, path in enumerate(sorted(data.glob("wide/short/*/*/enroll.wav"))[:SPEAKERS]):
        voxkin.Store(store).enroll(str(number), path, force=True)
    bodies = [FORM % path.read_bytes() for path in sorted(data.glob("wide/short/*/*/test0.wav"))]
    command = [sys.executable, "-m", "voxkin", "serve", "--port=0", "--max-attempts=1000"]
    environment = os.environ | {"VOXKIN_TOKEN": TOKEN, "VOXKIN_STORE": str(store)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            latency, status, memory = load(server, bodies, rate, seconds)
        finally:
            server.kill()
    quantiles = np.quantile(latency * 1e3, [0.5, 0.99, 1]).round()
    tenths = [round(part.max() / 1e6) for part in np.array_split(memory, 10)]
    print(f"{len(status):,} requests at {rate:g} a second; {(status != 200).sum()} were refused")
    print("ms at the median, the 99th percentile and the worst:", quantiles)
    print("MB in each tenth of the run:", tenths)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rate", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=600)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(args.data, args.rate, args.seconds, Path(scratch, "speakers.db"))

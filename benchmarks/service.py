"""A steady load of five-second verifications on a server that this script starts, on loopback.

python benchmarks/service.py DATA [--rate 50] [--seconds 600]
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
from pathlib import Path

import numpy as np

import voxkin

SPEAKERS = 40


def main(data: Path, rate: float, seconds: float, store: Path) -> None:
    for number, path in enumerate(sorted(data.glob("wide/short/*/*/enroll.wav"))[:SPEAKERS]):
        voxkin.Store(store).enroll(str(number), path, force=True)
    start = b'--b\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    bodies = [
        start + p.read_bytes() + b"\r\n--b--\r\n"
        for p in sorted(data.glob("wide/short/*/*/test0.wav"))
    ]
    token = secrets.token_hex()
    headers = {
        "Authorization": f"Bearer {token}",
        "Content-Type": "multipart/form-data; boundary=b",
    }
    command = [
        sys.executable,
        "-m",
        "voxkin",
        "serve",
        "--port",
        "0",
        "--store",
        store,
        "--max-attempts",
        "1000",
    ]
    with subprocess.Popen(
        command, env=os.environ | {"VOXKIN_TOKEN": token}, stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            port = int(
                next(line for line in server.stderr if "Listening" in line).rpartition(":")[2]
            )
            began = time.perf_counter() + 1

            def request(number: int) -> tuple[float, int, int]:
                """Latency counts from when the request was due, so a stall cannot hide."""
                due = began + number / rate
                time.sleep(max(0, due - time.perf_counter()))
                connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
                connection.request(
                    "POST",
                    f"/v1/speakers/{number % SPEAKERS}/verify",
                    bodies[number % len(bodies)],
                    headers,
                )
                with connection.getresponse() as response:
                    response.read()
                connection.close()
                pages = int(Path(f"/proc/{server.pid}/statm").read_text().split()[1])
                return time.perf_counter() - due, response.status, pages * os.sysconf("SC_PAGESIZE")

            with ThreadPoolExecutor(24) as pool:
                latency, status, memory = np.array(
                    list(pool.map(request, range(int(rate * seconds))))
                ).T
        finally:
            server.kill()
    print(f"{len(status):,} requests at {rate:g} a second; {(status != 200).sum()} were refused")
    print(
        "ms at the median, the 99th percentile and the worst:",
        np.quantile(latency * 1e3, [0.5, 0.99, 1]).round(),
    )
    print(
        "MB in each tenth of the run:",
        [round(part.max() / 1e6) for part in np.array_split(memory, 10)],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--rate", type=float, default=50)
    parser.add_argument("--seconds", type=float, default=600)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(args.data, args.rate, args.seconds, Path(scratch, "speakers.db"))

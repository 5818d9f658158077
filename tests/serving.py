"""The service as `voxkin serve` starts it, on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

HOSTILE = "<img src=x onerror=alert(1)>/a b?c#d"


@contextmanager
def serving(folder, *options):
    command = [
        sys.executable,
        "-u",
        "-m",
        "voxkin",
        "serve",
        "--port",
        "0",
        "--store",
        folder / "speakers.db",
        *options,
    ]
    environment = {k: v for k, v in os.environ.items() if k != "VOXKIN_TOKEN"}
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            token = process.stdout.readline().removeprefix("Token: ").strip()
            url = next(line.split()[-1] for line in process.stdout if line.startswith("Listening"))
            headers = {"Authorization": f"Bearer {token}"}
            with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as http:
                yield SimpleNamespace(
                    process=process, url=url, token=token, headers=headers, http=http
                )
        finally:
            process.kill()

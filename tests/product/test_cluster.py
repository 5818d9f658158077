"""Against a real scheduler and two worker processes, on loopback."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
from distributed import Client
from numpy.testing import assert_array_equal

import voxkin
from voxkin import artifact
from voxkin.jobs.pairing import cross_session_trials

SETTINGS = {"components": 16, "dimensions": 20, "copies": 1}


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(*arguments):
            shared = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *shared,
                "--scheduler-file",
                "scheduler.json",
            ]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_the_same_model_and_scores_even_if_a_worker_dies(cluster, corpus, tmp_path, monkeypatch):
    address, workers = cluster

    def kill_one_halfway(stage, done, count):
        if (stage, done) == ("EM", 5):
            workers[0].kill()

    monkeypatch.chdir(corpus.parent)  # the workers' folder is another
    here = voxkin.Run(cache=tmp_path / "here")
    there = voxkin.Run(cache=tmp_path / "there", scheduler=address, progress=kill_one_halfway)
    local, spread = (
        voxkin.train("train.csv", "ivector", settings=SETTINGS, run=run) for run in (here, there)
    )
    assert [worker.poll() for worker in workers] == [-9, None]
    assert artifact.fingerprint(spread) == artifact.fingerprint(local)
    trials = cross_session_trials(voxkin.read_corpus("train.csv"), limit=200)
    assert_array_equal(*(voxkin.score(trials, local, run=run) for run in (here, there)))

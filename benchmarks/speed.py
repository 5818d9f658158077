"""Time each stage beside its fastest peer, in one run, and check that both computed the same.

    python benchmarks/speed.py [--json] [--avx2] [--ivector DATA] [STAGE ...]

Needs the `bench` extra, Kaldi's programs on PATH or in $KALDI_BIN, and `../shared`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from operator import call
from pathlib import Path

AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "avx2",
    "FAISS_SIMD_LEVEL": "AVX2",
}


def best_time(function, copies: int = 1) -> float:
    """The least of several runs. `copies` run side by side, and the time is that of each."""
    from work import timed

    with ThreadPoolExecutor(copies) as pool:
        job = function if copies == 1 else lambda: list(pool.map(call, [function] * copies))
        times = [timed(job) for _ in range(3)]
        times += [timed(job) for _ in range(min(40, int(0.6 / min(times))))]
    return min(times) / copies


def measure(names: list[str]) -> dict:
    """{stage: {threads: {contestant: seconds}}}, under this process's BLAS settings."""
    import faiss
    import kaldi
    from stages import STAGES
    from threadpoolctl import threadpool_limits

    from voxkin import parallel

    results = {}
    for name in names or STAGES:
        with tempfile.TemporaryDirectory() as scratch:
            stage, results[name] = STAGES[name](Path(scratch)), {}
            scripts = stage.scripts if kaldi.AVAILABLE else {}
            for threads in 1, 2:
                copies, times = 1 if stage.divisible else threads, {}
                with parallel.running_on(parallel.Threads(threads)):
                    ours, times["ours"] = stage.ours(), best_time(stage.ours, copies)
                for peer, function in stage.peers.items():
                    with threadpool_limits(threads // copies):
                        faiss.omp_set_num_threads(threads // copies)
                        stage.check(ours, function())
                        times[peer] = best_time(function, copies)
                for peer, (script, idle, read) in scripts.items():
                    # Starting the programs and loading the models is not held against Kaldi,
                    # and two cores are taken to serve it exactly twice as fast.
                    if threads == 1:
                        runs = [
                            [kaldi.run(each, Path(scratch)) for each in (script, idle)]
                            for _ in range(3)
                        ]
                        busy, starting = map(min, zip(*runs, strict=True))
                        stage.check(ours, read())
                    times[peer] = (busy - starting) / threads
                results[name][threads] = times
    return results


def race(names: list[str], avx2: bool) -> dict:
    """Each side's best over OpenBLAS's kernels: NumPy and faiss do not like the same one."""
    unset = {
        k: v for k, v in os.environ.items() if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
    }
    environments = [os.environ | AVX2] if avx2 else [unset, os.environ][: 1 + (unset != os.environ)]
    command = [sys.executable, __file__, "--measure", *names]
    runs = [json.loads(subprocess.check_output(command, env=each)) for each in environments]
    table = {}
    for name, by_threads in runs[0].items():
        for threads, times in by_threads.items():
            best = {who: min(run[name][threads][who] for run in runs) for who in times}
            ours = best.pop("ours")
            if not best:
                print(f"{name}: left out, as Kaldi was not found", file=sys.stderr)
                break
            peer = min(best, key=best.get)
            row = {"ours": ours, "peer": best[peer], "ratio": best[peer] / ours, "name": peer}
            table.setdefault(name, {})[threads] = row
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stages", nargs="*")
    parser.add_argument("--json", action="store_true", help="print one thread's results as JSON")
    parser.add_argument("--avx2", action="store_true", help="hold both sides to AVX2")
    parser.add_argument(
        "--ivector", type=Path, metavar="DATA", help="add ivector-train, which takes minutes"
    )
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        return print(json.dumps(measure(args.stages)))
    table = race(args.stages, args.avx2)
    if args.ivector:
        from experiment import ivector_training

        table["ivector-train"] = {"1": ivector_training(args.ivector)}
    if args.json:
        keys = "ours", "peer", "ratio"
        return print(
            json.dumps({name: {k: rows["1"][k] for k in keys} for name, rows in table.items()})
        )
    print(
        "| Stage | Fastest peer | Ours, ms | Peer, ms | Ratio | Ratio on two threads |\n"
        + "|---" * 6
        + "|"
    )
    for name, rows in table.items():
        one, two = rows["1"], f"{rows['2']['ratio']:.1f}" if "2" in rows else ""
        times = f"{one['ours'] * 1e3:.1f} | {one['peer'] * 1e3:.0f}"
        print(f"| `{name}` | {one['name']} | {times} | {one['ratio']:.1f} | {two} |")
    return None


if __name__ == "__main__":
    main()

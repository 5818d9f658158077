"""Each kernel against a naive float64 oracle, at sizes that no vector width divides."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose
from scipy import linalg, special, stats

from voxkin.kernels import compiler, hard, simd, soft, vector
from voxkin.kernels.algebra import gaussian_moments, paired_dots, sweep_rows
from voxkin.kernels.moments import pair_moments, symmetric
from voxkin.kernels.movement import movements
from voxkin.kernels.periodicity import correlation_peaks, decimate
from voxkin.kernels.prediction import prediction_cepstra
from voxkin.kernels.sequences import warp, with_deltas
from voxkin.kernels.shortlist import mean_scores, shortlist
from voxkin.kernels.spectrum import band_energies

sizes = given(st.integers(1, 200), st.integers(1, 50), st.integers(1, 70), st.booleans())
past_one_run = example(4099, 37, 13, True)


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def mixture_problem(count, dims, components, squares):
    frames = noise(count, dims)
    z = np.column_stack([np.ones(count), frames, frames.astype(float) ** 2])
    weights = noise(components, 1 + dims * (1 + squares)) * 0.4
    return frames, weights, z, z[:, : weights.shape[1]] @ weights.T


@compiler.kernel
def exp_and_log(values, results):
    for i in range(0, len(values), vector.LANES):
        simd.store(results, (0, i), simd.exp(0.0 - simd.load(values, (i,))))
        simd.store(results, (1, i), simd.log(simd.load(values, (i,))))


def test_exp_and_log_survive_the_optimiser():
    values, results = np.geomspace(1e-3, 59, 640, dtype="f"), vector.aligned(2, 640)
    exp_and_log(values, results)
    assert_allclose(results, [np.exp(-values.astype(float)), np.log(values)], rtol=2e-5)


@sizes
@past_one_run
def test_hard_assignment(count, dims, components, squares):
    frames, weights, z, scores = mixture_problem(count, dims, components, squares)
    best, top, sums = hard.assign(frames, weights, 1 + 2 * dims)
    assert_allclose(scores[range(count), best], scores.max(axis=1), atol=1e-4)
    assert_allclose(top, scores.max(axis=1), atol=1e-4)
    assert_allclose(sums, np.eye(components)[best].T @ z, rtol=1e-4, atol=1e-3)


@sizes
@past_one_run
def test_soft_assignment(count, dims, components, squares):
    frames, weights, z, scores = mixture_problem(count, dims, components, squares)
    posteriors, terms = special.softmax(scores, axis=1), weights.shape[1]
    likelihoods, sums = soft.share(frames, weights, terms)
    assert_allclose(likelihoods, special.logsumexp(scores, axis=1), atol=1e-4)
    assert_allclose(sums, posteriors.T @ z[:, :terms], rtol=1e-3, atol=5e-3 + 1e-4 * count**0.5)
    assert_allclose(soft.expected_weights(frames, weights), posteriors @ weights, atol=2e-3)


@sizes
@past_one_run
def test_shortlist(count, dims, components, squares):
    frames, weights, z, scores = mixture_problem(count, dims, components, squares)
    best = shortlist(frames, weights, 5)
    chosen = best.components[:, :count].T.astype(int)
    assert_allclose(np.take_along_axis(scores, chosen, 1), -np.sort(-scores)[:, :5], atol=1e-4)
    changes = np.stack([vector.padded(weights[::-1] * scale) for scale in (0.1, 0.3, 0.5)])
    adapted = scores + z[:, : weights.shape[1]] @ weights[::-1].T * 0.5
    kept = np.take_along_axis(adapted, chosen, 1)
    for is_soft, combine in (True, special.logsumexp), (False, np.max):
        means = mean_scores(frames, best, changes, np.array([2]), is_soft, squares)
        assert_allclose(means, combine(kept, axis=1).mean(), atol=1e-4)


def test_frames_of_another_size_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        hard.assign(noise(5, 3), noise(4, 9))


@given(st.integers(1, 150), st.integers(1, 49), st.integers(1, 9))
@example(4099, 5, 3)
def test_pair_moments(count, dims, rows):
    weights, frames = noise(count, rows)[::-1], noise(count, dims)
    expected = np.einsum("tm,ti,tj->mij", weights.astype(float), frames, frames)
    assert_allclose(symmetric(pair_moments(weights, frames), dims), expected, rtol=1e-4, atol=2e-3)


def test_paired_dots():
    left, right, i, j = noise(7, 37), noise(5, 37), np.arange(30) % 7, np.arange(30) % 5
    assert_allclose(paired_dots(left, right, i, j), (left @ right.T)[i, j], atol=1e-4)


def test_row_sweeps_match_inverting_afresh():
    size, frames = 7, 50.0
    roots = noise(size, size + 1, 30).astype(float)
    inverse_g, linear = np.linalg.inv(roots @ roots.mT), noise(size, size + 1).astype(float)
    expected = np.eye(size, size + 1)
    for i in [*range(size)] * 3:
        p = np.append(np.linalg.inv(expected[:, :size])[:, i], 0)
        e1, e2 = p @ inverse_g[i] @ p, p @ inverse_g[i] @ linear[i]
        steps = np.roots([e1, e2, -frames])
        alpha = max(steps, key=lambda a: frames * np.log(abs(a * e1 + e2)) - a * a * e1 / 2)
        expected[i] = inverse_g[i] @ (alpha * p + linear[i])
    assert_allclose(sweep_rows(np.eye(size, size + 1), inverse_g, linear, frames, 3), expected)


@given(st.integers(0, 5000), st.sampled_from([(80, 80), (200, 80), (403, 160)]), st.booleans())
def test_band_energies(length, shape, remove_dc):
    (size, hop), samples = shape, noise(length) + 0.3
    points = 1 << (size - 1).bit_length()
    filters, window = np.maximum(noise(5, points // 2), 0), np.hamming(size)
    energies = band_energies(samples, window, hop, filters, 0.9, remove_dc)
    starts = range(0, length - size + 1, hop)
    frames = np.array([samples[s : s + size] for s in starts], float).reshape(-1, size)
    frames -= remove_dc * frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.9 * np.column_stack([frames[:, 0], frames[:, :-1]])
    power = abs(np.fft.rfft(emphasised * window, points)[:, :-1]) ** 2
    assert_allclose(energies, np.vstack([filters @ power.T, (frames**2).sum(axis=1)]), rtol=1e-4)


@pytest.mark.parametrize(("order", "count"), [(1, 3), (12, 15), (15, 12)])
def test_prediction_cepstra(order, count):
    lags = np.fft.irfft(np.exp(noise(21, 33)).astype(float))[:, : order + 1]
    for frame, cepstrum in zip(lags, prediction_cepstra(lags.T, count).T, strict=True):
        a = linalg.solve_toeplitz(frame[:-1], frame[1:])
        spectrum = (frame[0] - a @ frame[1:]) / abs(np.fft.rfft(np.append(1, -a), 4096)) ** 2
        assert_allclose(cepstrum, np.fft.irfft(np.log(spectrum))[: count + 1], atol=1e-4)


@given(st.integers(0, 900), st.sampled_from([2, 4]), st.sampled_from([7, 31, 63]))
def test_decimation(length, factor, size):
    samples, taps = noise(length), noise(size)
    full = np.correlate(np.pad(samples.astype(float), (size // 2, size)), taps, "valid")
    assert_allclose(decimate(samples, taps, factor), full[:length:factor], atol=1e-4)


def test_correlation_peaks():
    samples = np.sin(2 * np.pi * np.arange(1000) / 37.3) + 0.03 * noise(1000)
    height, lag, energy = correlation_peaks(samples, 3, 40, 19, 101, range(9, 67))
    for t in range(19):
        shifted = sliding_window_view(samples[3 + 40 * t :], 101)[:70]
        curve = shifted @ shifted[0] / np.linalg.norm(shifted, axis=1) / np.linalg.norm(shifted[0])
        peak = 30 + curve[30:45].argmax()
        parabola = np.polynomial.Polynomial.fit(
            peak + np.arange(-1, 2), curve[peak - 1 : peak + 2], 2
        )
        (top,) = parabola.deriv().roots()
        assert_allclose([height[t], lag[t]], [parabola(top), top], rtol=1e-3)
        assert_allclose(energy[t], shifted[0] @ shifted[0], rtol=1e-4)


@given(st.integers(1, 70))
def test_gaussian_moments(size):
    factors, linear, lower = noise(3, size, size), noise(3, size), np.tri(size, dtype=bool)
    precisions = factors @ factors.mT
    covariances = np.linalg.inv(precisions.astype(float) + np.eye(size))
    expected = covariances @ linear[:, :, None]
    means, moments = gaussian_moments(precisions[:, lower], linear)
    assert_allclose(means, expected[:, :, 0], atol=1e-4)
    assert_allclose(moments, (covariances + expected @ expected.mT)[:, lower], atol=1e-4)


@given(st.integers(1, 100), st.integers(0, 2))
def test_deltas(count, orders):
    rows = [noise(3, count).astype(float)]
    for _ in range(orders):
        edged = np.pad(rows[-1], ((0, 0), (2, 2)), "edge")
        rows.append(sliding_window_view(edged, 5, axis=1) @ np.arange(-2, 3) / 10)
    assert_allclose(with_deltas(rows[0], orders, 2), np.vstack(rows), atol=1e-5)


@given(st.integers(1, 90), st.integers(1, 21))
def test_warping_with_ties(count, dims):
    frames, size = noise(count, dims).round(1), min(count, 31)
    for t, warped in enumerate(warp(frames, 31)):
        first = np.clip(t - size // 2, 0, count - size)
        ranks = stats.rankdata(frames[first : first + size], axis=0)[t - first]
        assert_allclose(warped, special.ndtri((ranks - 0.5) / size), atol=1e-5)


@pytest.mark.parametrize("count", [101, 333])
def test_movements(count):
    voiced, level, pitch, periodicity = noise(4, count) * np.float32([[1], [7], [0.02], [0.1]])
    voiced, tracks = voiced > -1.5, noise(9, count)
    loud = voiced & (level > np.quantile(level[voiced], 0.9, method="nearest") - 20)
    shape = tracks[1:] - tracks[1:].mean(axis=0)
    shape[:, 2:-2] = (shape[:, :-4] + shape[:, 2:-2] + shape[:, 4:]) / 3
    smooth = abs(np.diff(pitch)) < 0.06
    t = np.array([t for t in range(count - 6) if loud[t : t + 7].all() and smooth[t : t + 6].all()])
    drift, flux = abs(pitch[t + 6] - pitch[t]), np.square(shape[:, t + 6] - shape[:, t]).mean(0)
    swing = abs(tracks[0, 10:] - tracks[0, :-10])[loud[10:] | loud[:-10]]
    third = np.linalg.eigvalsh(np.cov(shape[:, loud], bias=True))[-3] ** 0.5
    medians = [np.quantile(each, 0.5, method="higher") for each in (drift, swing, flux**0.5)]
    rough = 1 - np.sort(periodicity[loud])[int((loud.sum() - 1) / 4 + 0.5)]
    found = movements(np.array([voiced, level, pitch, periodicity]), tracks, np.array([0, count]))
    assert_allclose(found, [[*medians, third, rough]], rtol=1e-4)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
@pytest.mark.parametrize(
    ("cpu", "features", "lanes"), [("haswell", "+avx,+avx2,+fma", 8), ("x86-64", "", 4)]
)
def test_narrower_registers(cpu, features, lanes):
    if lanes >= vector.LANES:
        pytest.skip("this processor is no wider")
    chosen = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    ask = [sys.executable, "-c", "from voxkin.kernels.vector import LANES; print(LANES)"]
    assert int(subprocess.check_output(ask, env=os.environ | chosen)) == lanes
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).parent, "-k", "not narrower"]
    done = subprocess.run(command, env=os.environ | chosen, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]

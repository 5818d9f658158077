"""Embedders bring their own front ends, and embed timed windows."""

import numpy as np
import pytest
import voices
from numpy.testing import assert_allclose

import voxkin
from voxkin.audio.signal import Audio
from voxkin.embedders.network import Network
from voxkin.frontend.frames import Spectral
from voxkin.frontend.speech import Speech
from voxkin.training.systems.neural import Neural


def test_a_network_of_waveforms_gets_the_samples_of_each_window(waveform_network):
    embedder = Network.fetch(waveform_network, Spectral(Neural().frontend))
    samples = np.pad(voices.speak(0, 0, 6), (32_000, 0)).astype(np.float32)  # 2 s that are trimmed
    samples[[3 * 16000, 7 * 16000]] = 3, -4
    windows = np.array([[2.5, 3.5], [3.5, 6.5], [6.5, 7.5]])
    found = embedder.embed_windows(Speech(Audio(samples, 16000), 16000), windows)
    parts = [samples[round(start * 16000) : round(end * 16000)] for start, end in windows]
    expected = np.array([[part.max(), part.min()] for part in parts])
    assert_allclose(found, expected / np.linalg.norm(expected, axis=1, keepdims=True), rtol=1e-5)


def test_windows_keep_their_times_across_a_pause(synthetic_corpus):
    model = voxkin.train(synthetic_corpus, "supervector-svm", settings={"by_gender": False})
    embedder = model.bands[0].subsystems["supervector"].vector_scorer.embedder
    pause = np.random.default_rng(0).normal(0, 1e-4, 8 * 16000)
    turns = [voices.speak(30, 0, 4), pause, voices.speak(31, 0, 4), voices.speak(30, 1, 4)]
    speech = Speech(Audio(np.concatenate(turns, dtype=np.float32), 16000), 16000)
    first, other, again = embedder.embed_windows(speech, np.array([[0, 4], [12, 16], [16, 20]]))
    assert first @ again > max(first @ other, again @ other) + 0.1
    with pytest.raises(voxkin.VoxkinError, match="no speech from 6 to 9 s"):
        embedder.embed_windows(speech, np.array([[0, 4], [6, 9]]))

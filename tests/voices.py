"""A small formant synthesiser, whose speakers differ as people do: in size, pitch and timbre."""

import numpy as np
from scipy import signal

RATE, HOP = 16000, 160
# The first three formants of a man's vowels, in hertz.
VOWELS = np.array(
    [[280, 2250, 2900], [530, 1850, 2500], [720, 1100, 2450], [570, 850, 2400], [310, 880, 2250]]
)


def speak(speaker, session, seconds):
    """Random syllables. Even speakers are women, and each session has its own microphone."""
    voice, occasion = np.random.default_rng(speaker), np.random.default_rng([speaker, session, 1])
    woman, frames = speaker % 2 == 0, seconds * RATE // HOP
    vowels = np.column_stack([VOWELS, np.tile([3500, 4500, 5600], (len(VOWELS), 1))])
    vowels = vowels * (1 + 0.15 * woman) * voice.uniform(0.92, 1.08) * voice.normal(1, 0.05, (5, 6))
    pitch = (110 + 85 * woman) * voice.uniform(0.85, 1.2)
    bandwidths = voice.uniform(0.7, 1.5, 6) * [90, 110, 160, 220, 280, 350]

    middles = np.cumsum(occasion.uniform(10, 20, frames // 10))  # of the syllables, in frames

    def track(values):
        return np.interp(np.arange(frames), middles, values)

    chosen = vowels[np.cumsum(occasion.integers(1, len(vowels), len(middles))) % len(vowels)]
    formants = np.column_stack([track(each) for each in chosen.T])
    phase = track(np.arange(len(middles)))
    level = np.cos(np.pi * phase) ** 2 * track(occasion.uniform(0.4, 1, len(middles)))
    hertz = (
        pitch * track(occasion.lognormal(0, 0.15, len(middles))) * occasion.normal(1, 0.01, frames)
    )
    pulses = np.diff(np.floor(np.cumsum(hertz.repeat(HOP)) / RATE), prepend=0)
    breath = occasion.normal(size=len(pulses))
    source = signal.lfilter([1], [1, -voice.uniform(0.75, 0.92)], pulses) + 0.03 * breath

    # Each frame of the source goes through that frame's resonances, and the results overlap.
    bins = 1j * np.fft.rfftfreq(1024, 1 / RATE)[:, None]
    poles = -bandwidths / 2 + 1j * formants[:, None]
    responses = (abs(poles) ** 2 / ((bins - poles) * (bins - poles.conj()))).prod(axis=2)
    filtered = np.fft.irfft(np.fft.rfft(source.reshape(-1, HOP) * level[:, None], 1024) * responses)
    speech = np.bincount(
        (HOP * np.arange(frames)[:, None] + np.arange(1024)).ravel(), filtered.ravel()
    )
    speech = speech[: len(source)] / speech.std()
    hiss = track(occasion.random(len(middles)) < 0.3) * np.sin(np.pi * phase) ** 8
    speech += np.diff(breath, prepend=0) * (0.2 * hiss.repeat(HOP) + 0.003)
    speech = signal.lfilter([1, occasion.uniform(-0.3, 0.3)], [1], speech)
    return 0.5 * speech / abs(speech).max()

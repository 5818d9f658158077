"""Sounds that are not speech, drawn at random from several families."""

import numpy as np
from scipy import signal


def harmonics(hertz, rate, count=1, rolloff=1.0, step=1):
    phase = 2 * np.pi * np.cumsum(hertz) / rate
    orders = [n for n in range(1, count * step + 1, step) if n * hertz.max() < rate / 2]
    return sum(np.sin(n * phase) / n**rolloff for n in orders)


def held(values, t, seconds):
    """A new one of the values every so many seconds."""
    return np.asarray(values)[(t / seconds).astype(int) % len(values)]


def silence(t, rate, random):
    return random.integers(-1, 2, len(t)) * random.integers(2) * 1.0


def noise(t, rate, random):
    return signal.lfilter(
        [1], [1, -random.choice([0, 0.9, 0.99, 0.999])], random.normal(size=len(t))
    )


def resonant_noise(t, rate, random):
    peak = signal.iirpeak(random.uniform(150, 1200), random.uniform(1, 20), fs=rate)
    return signal.lfilter(*peak, random.normal(size=len(t)))


def noise_bursts(t, rate, random):
    source = (noise, resonant_noise)[random.integers(2)]
    return source(t, rate, random) * np.sin(np.pi * random.uniform(2, 6) * t) ** 2


def hum(t, rate, random):
    hertz = random.choice([50, 60, 100, 120]) * (1 + 0.002 * np.sin(t))
    return harmonics(hertz, rate, random.integers(1, 30))


def tone(t, rate, random):
    steady = harmonics(np.full_like(t, random.uniform(80, 2000)), rate, random.choice([1, 9]))
    return steady * held([1, random.integers(2)], t, random.uniform(0.1, 1))


def ringing(t, rate, random):
    pair = random.choice([(350, 440), (440, 480), (480, 620), (400, 450)])
    return np.sin(2 * np.pi * np.outer(t, pair)).sum(axis=1) * held(
        [1, 0], t, random.uniform(0.2, 2)
    )


def dtmf(t, rate, random):
    seconds, keypad = random.uniform(0.06, 0.3), ([697, 770, 852, 941], [1209, 1336, 1477])
    tones = [held(random.choice(axis, 99), t, 2 * seconds) for axis in keypad]
    return np.sin(2 * np.pi * t * tones).sum(axis=0) * held([1, 0], t, seconds)


def siren(t, rate, random):
    wave = random.choice([np.sin, signal.sawtooth, signal.square])
    hertz = random.uniform(150, 1000) * 1.4 ** wave(2 * np.pi * random.choice([0.2, 0.5, 1, 4]) * t)
    return harmonics(hertz, rate, random.choice([1, 3, 12]), step=random.integers(1, 3))


def clicks(t, rate, random):
    return (random.random(len(t)) < random.uniform(2, 200) / rate) * 1.0


def melody(t, rate, random, vibrato=0.0, beat=None):
    beat = beat or random.uniform(0.12, 0.6)
    notes = random.uniform(110, 400) * 2 ** (random.choice([0, 2, 4, 5, 7, 9, 11, 12], 99) / 12)
    hertz = held(notes, t, beat) * (1 + vibrato * np.sin(2 * np.pi * 5.5 * t))
    within = t / beat % 1
    shape = [np.exp(-4 * within), np.sin(np.pi * within), within < 0.8, 1][random.integers(4)]
    return harmonics(hertz, rate, random.choice([1, 4, 15]), random.uniform(1, 2)) * shape


def vibrato(t, rate, random):
    return melody(t, rate, random, random.uniform(0.005, 0.03))


def chords(t, rate, random):
    beat = random.uniform(0.25, 0.8)
    drums = noise(t, rate, random) * np.exp(-20 * (t / beat % 1))
    voices = sum(melody(t, rate, random, beat=beat) for _ in range(3))
    return voices + drums / drums.std() * random.choice([0, 0.2])


FAMILIES = [
    silence,
    noise,
    resonant_noise,
    noise_bursts,
    hum,
    tone,
    ringing,
    dtmf,
    siren,
    clicks,
    melody,
    vibrato,
    chords,
]


def draw(family, seed):
    """(samples, rate), with or without a floor of noise."""
    random = np.random.default_rng(seed)
    rate = int(random.choice([8000, 16000]))
    t = np.arange(round(random.choice([3, 5, 12]) * rate)) / rate
    sound = family(t, rate, random)
    sound = sound + random.normal(0, sound.std() * random.choice([0, 0.003, 0.03, 0.2]), len(t))
    return (sound * 0.3 / (abs(sound).max() or 1)).astype(np.float32), rate

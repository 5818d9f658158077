"""Augmented copies of training audio: other rooms, microphones, noise, lines and codecs."""

import numpy as np

from voxkin.arrays import Array
from voxkin.audio.signal import Audio
from voxkin.audio.sndfile import through_codec
from voxkin.settings import Fraction, Settings

_NOISE_SECONDS = 2  # looped: shaping fresh noise for every sample would double the cost
# What libsndfile can code quickly, from waveform coders to the linear-predictive GSM.
_CODECS = ("ULAW", "ALAW", "IMA_ADPCM", "GSM610", "GSM610")


class Augmentation(Settings, frozen=True):
    """The chance that an augmented copy meets each effect.

    Attributes
    ----------
    reverberation
        The chance of a simulated room.
    noise
        The chance of coloured noise, 10 to 35 dB under the speech.
    babble
        The chance of voices in the background.
    microphone
        The chance of a microphone's tilt and resonances.
    distortion
        The chance of clipping or saturation.
    line
        The chance of the pass band of a telephone or a small microphone.
    odd_line
        The chance that a telephone's pass band is not the usual one.
    suppression
        The chance of a noise gate, or of a transform codec's rounding.
    quantization
        The chance of a waveform codec's noise.
    cutoff
        The chance of a sharp cut-off near the top of the band.
    codec
        The chance of G.711, ADPCM or GSM.
    """

    reverberation: Fraction = 0.3
    noise: Fraction = 0.65
    babble: Fraction = 0.2
    microphone: Fraction = 0.9
    distortion: Fraction = 0.2
    line: Fraction = 0.6
    odd_line: Fraction = 0.5
    suppression: Fraction = 0.2
    quantization: Fraction = 0.12
    cutoff: Fraction = 0.25
    codec: Fraction = 0.35


_CALL = Augmentation(
    reverberation=0.05,
    noise=0.9,
    babble=0.05,
    line=0.95,
    odd_line=0.05,
    suppression=0.05,
    quantization=0.05,
    cutoff=0.05,
    codec=0.6,
)


def at_speed(audio: Audio, speed: float, rate: int) -> Audio:
    """Played faster or slower, which moves the pitch and the formants: to a model, a new voice."""
    return Audio(audio.samples, round(audio.rate * speed)).at(rate)


def augment(audio: Audio, chances: Augmentation, random: np.random.Generator) -> Audio:
    """Apply effects in the order that sound meets them: room, microphone, then network."""
    samples, rate = audio.samples, audio.rate

    def happens(chance: float) -> bool:
        return random.random() < chance

    if not samples.any():
        return audio
    hertz = np.fft.rfftfreq(_NOISE_SECONDS * rate, 1 / rate)
    device = np.ones(len(hertz))
    if happens(chances.microphone):
        device *= _smooth_response(hertz, random)
    if happens(chances.line):
        device *= _pass_band(hertz, happens(chances.odd_line), random)
    if happens(chances.babble):
        samples = mix(samples, _babble(samples, random), random.uniform(12, 25))
    taps = rate // 32
    response = np.roll(np.fft.irfft(device), taps // 2)[:taps] * np.hanning(taps)
    if happens(chances.reverberation):
        response = np.convolve(simulated_room(rate, random), response)
    samples = convolve(samples, response)
    if happens(chances.distortion):
        samples = _overload(samples, random)
    if happens(chances.noise):
        colour = device if happens(0.7) else np.ones(1)  # from before the microphone, or after
        samples = mix(samples, _noise(hertz, colour, len(samples), random), random.uniform(10, 35))
    if happens(chances.suppression):
        samples = _suppress(samples, rate, random)
    if happens(chances.quantization):  # in proportion to the signal, as in ITU-T P.810
        grain = samples * random.standard_normal(len(samples), np.float32)
        samples = mix(samples, grain, random.uniform(8, 28))
    if happens(chances.cutoff):
        low_pass = np.sinc(random.uniform(0.7, 0.94) * np.arange(-128, 129)) * np.blackman(257)
        samples = convolve(samples, low_pass)
    samples *= np.float32(random.uniform(0.1, 0.9) / abs(samples).max())
    if happens(chances.codec):
        samples = through_codec(samples, rate, _CODECS[random.integers(len(_CODECS))])
    return Audio(samples, rate)


def telephone_call(audio: Audio, random: np.random.Generator) -> Audio:
    """Wideband speech as some telephone might have carried it."""
    return augment(audio.at(8000), _CALL, random)


def _smooth_response(hertz: Array, random: np.random.Generator) -> Array:
    """A tilt and a few resonances of some dB each, as transducers and their housings have."""
    knots = np.linspace(0, 1, random.integers(4, 12))
    decibels = random.normal(0, 3.5, len(knots)) + random.normal(0, 8) * knots
    gains: Array = 10 ** (np.interp(np.sqrt(hertz / hertz[-1]), knots, decibels) / 20)
    return gains


def _pass_band(hertz: Array, odd: bool, random: np.random.Generator) -> Array:
    """At 8 kHz, usually between VoIP's nearly full band and G.712's 300 to 3,400 Hz."""
    low, high = random.uniform(40, 500), random.uniform(0.6, 1) * hertz[-1]
    if hertz[-1] == 4000 and not odd:
        low, high = random.uniform(80, 380), random.uniform(3200, 3900)
    orders = random.uniform(1.5, 8), np.exp(random.uniform(1.6, 4))
    edges = (low / (hertz + 1)) ** (2 * orders[0]) + (hertz / high) ** (2 * orders[1])
    gains: Array = (1 + edges) ** -0.5
    return gains


def simulated_room(rate: int, random: np.random.Generator) -> Array:
    """The direct sound, then a tail that falls by 60 dB in the reverberation time."""
    decay_seconds, direct_db = random.uniform(0.15, 0.8), random.uniform(-2, 15)
    times = np.arange(round(0.6 * decay_seconds * rate)) / rate
    tail = random.standard_normal(len(times)) * 1000 ** (-times / decay_seconds)
    tail *= random.random(len(times)) < (times / 0.04) ** 2  # reflections start sparse
    response: Array = tail * 10 ** (-direct_db / 20) / np.linalg.norm(tail)
    response[0] = 1
    return response


def _babble(samples: Array, random: np.random.Generator) -> Array:
    """Voices behind the speaker: the same speech backwards, at other speeds and offsets."""
    times = np.arange(len(samples))
    voices = [
        samples.take((times * -random.uniform(0.7, 1.4)).astype(np.intp) + start, mode="wrap")
        for start in random.integers(len(samples), size=3)
    ]
    mixture: Array = np.sum(voices, axis=0)
    return mixture


def _noise(hertz: Array, device: Array, length: int, random: np.random.Generator) -> Array:
    """From white to brown, steady or swelling, as the same device would pick it up."""
    colour = _smooth_response(hertz, random) * (1 + hertz / 200) ** -random.uniform(0, 1)
    loop = np.fft.irfft(colour * device * np.exp(2j * np.pi * random.random(len(hertz))))
    swell = 1 + random.uniform(0, 0.7) ** 2 * np.sin(np.linspace(0, 2 * np.pi, len(loop)))
    return np.resize((loop * swell).astype(np.float32), length)


def _overload(samples: Array, random: np.random.Generator) -> Array:
    """Clipping or soft saturation, a little lopsided."""
    driven = samples / np.float32(samples.std() * random.uniform(1.5, 5) + 1e-20)
    driven += np.float32(random.uniform(-0.3, 0.3))
    limited: Array = driven.clip(-1, 1) if random.random() < 0.5 else driven / (1 + abs(driven))
    limited -= limited.mean()
    return limited


def _suppress(samples: Array, rate: int, random: np.random.Generator) -> Array:
    """Silence each band's weak cells, as noise gates do, or round all, as transform codecs do."""
    from scipy import fft

    hop = rate * int(random.choice([16, 32])) // 1000
    window = np.sin(np.pi * (np.arange(2 * hop, dtype=np.float32) + 0.5) / (2 * hop))
    halves = np.pad(samples, (hop, 2 * hop - len(samples) % hop)).reshape(-1, hop)
    spectra = fft.rfft(np.hstack([halves[:-1], halves[1:]]) * window)
    power = spectra.real**2 + spectra.imag**2 + 1e-20
    if random.random() < 0.35:
        noise = np.quantile(power[::4], random.uniform(0.2, 0.6), axis=0) * random.uniform(1, 3)
        spectra *= np.maximum(1 - noise / power, 10 ** -random.uniform(0.5, 2.5))
    else:
        width = hop // 32  # bins: each band's step follows its level, and the frame's
        levels = power[:, 1:].reshape(len(power), -1, width).mean(axis=2)
        levels *= (levels.mean(axis=1, keepdims=True) / levels) ** random.uniform(0, 0.5)
        levels *= 10 ** random.normal(random.uniform(-0.7, 0.4), 0.6, levels.shape)
        steps = np.pad(np.sqrt(levels).repeat(width, axis=1), ((0, 0), (1, 0)), "edge")
        spectra = (spectra / steps).round() * steps
    frames = fft.irfft(spectra) * window
    joined: Array = (frames[1:, :hop] + frames[:-1, hop:]).ravel()[: len(samples)]
    return joined


def mix(samples: Array, noise: Array, snr_db: float) -> Array:
    """Add noise of the same length, at a signal-to-noise ratio."""
    ratio = np.sqrt(samples @ samples / (noise @ noise + 1e-20))
    mixed: Array = samples + noise * np.float32(ratio * 10 ** (-snr_db / 20))
    return mixed


def convolve(samples: Array, response: Array) -> Array:
    """Overlap and add. SciPy's FFT runs several blocks at once in vector registers."""
    from scipy import fft

    size = max(1024, 4 << (len(response) - 1).bit_length())
    step = size - len(response)
    blocks = np.pad(samples, (0, -len(samples) % step)).reshape(-1, step)
    spectra = fft.rfft(blocks, size) * fft.rfft(response.astype(np.float32), size)
    filtered = fft.irfft(spectra, size, overwrite_x=True)
    filtered[1:, : size - step] += filtered[:-1, step:]
    joined: Array = filtered[:, :step].ravel()[: len(samples)]
    return joined

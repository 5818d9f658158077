"""Conditions for both sides of a trial to share. Each takes and returns samples with their rate."""

import io
from functools import cache

import av
import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage, signal
from work import SHARED

from voxkin.audio.augmentation import mix
from voxkin.audio.music import music
from voxkin.audio.reading import read_audio
from voxkin.frontend.cepstra import Spectrum, static_features


def hall(samples, rate):
    """One fixed room with strong, sparse echoes, unlike the tails that training draws."""
    random, response = np.random.default_rng(0), np.zeros(rate // 2)
    delays = random.integers(40, len(response), 400)
    response[delays] = random.normal(0, 0.25, 400) * np.exp(-6 * delays / len(response))
    response[0] = 1
    return signal.oaconvolve(samples, response)[: len(samples)] / 4, rate


def hall_by_telephone(samples, rate):
    return signal.resample_poly(hall(samples, rate)[0], 8000, rate), 8000


def machine(samples, rate):
    """A fan and its buzz at 10 dB, the same in every recording."""
    times = np.arange(len(samples)) / rate
    fan = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=len(times)))
    noise = fan + signal.sawtooth(2 * np.pi * 100 * times)
    return samples + noise * samples.std() / noise.std() * 10**-0.5, rate


def cheap_microphone(samples, rate):
    """Thin, peaky and overdriven."""
    band = signal.cheby1(4, 9, [350, 6000], "bandpass", fs=rate, output="sos")
    thin = signal.sosfilt(band, samples)
    return np.tanh(thin / thin.std() / 1.5) / 2, rate


def radio(samples, rate):
    """400 to 2,800 Hz, at two bits a sample."""
    band = signal.butter(6, [400, 2800], "bandpass", fs=8000, output="sos")
    narrow = signal.sosfilt(band, signal.resample_poly(samples, 8000, rate))
    return _saved(narrow / abs(narrow).max() / 2, 8000, format="WAV", subtype="NMS_ADPCM_16")


def poor_mp3(samples, rate):
    return _saved(samples, rate, format="MP3", compression_level=0.97)


def noise_gate(samples, rate):
    spectra = signal.stft(samples, rate, nperseg=rate // 32)[2]
    power = abs(spectra) ** 2 + 1e-20
    gains = np.clip(1 - 2 * np.quantile(power, 0.6, axis=1, keepdims=True) / power, 1e-3, 1)
    return signal.istft(spectra * gains, rate)[1], rate


def smaller_voices(samples, rate):
    """Everyone 15% smaller, as children are."""
    return samples, round(rate * 1.15)


def same_sounds(samples, rate):
    """A stand-in for a pass phrase: the best matches to 16 pieces of speech, once in each 30 s."""
    hop, pieces = rate // 100, []
    outlines, fade = _outlines((samples, rate)), signal.windows.tukey(32 * hop, 0.1)
    distances = (outlines**2).sum(axis=1) - 2 * _phrase() @ outlines.T
    for row in [*distances] * (len(samples) // rate // 30):
        best = row.argmin()
        distances[:, max(0, best - 20) : best + 20] = np.inf
        pieces.append(np.resize(samples[best * hop :][: len(fade)], len(fade)) * fade)
    return np.concatenate(pieces), rate


def narrow_opus(samples, rate):
    """An internet call at 7 kbit/s."""
    return _transcoded(samples, rate, "ogg", "libopus", 8000, 7000)


def opus(samples, rate):
    """A voice message at 10 kbit/s."""
    return _transcoded(samples, rate, "ogg", "libopus", 16000, 10_000)


def wma(samples, rate):
    """A dictation machine at 24 kbit/s."""
    return _transcoded(samples, rate, "asf", "wmav2", 16000, 24_000)


def gain_control(samples, rate):
    """A fast compressor, which lifts the quiet sounds."""
    power = ndimage.uniform_filter1d(samples.astype(float) ** 2, rate // 20)
    levelled = samples * (power + power.mean() * 1e-3) ** -0.4
    return levelled / abs(levelled).max(), rate


def aac(samples, rate):
    """A phone memo at 16 kbit/s."""
    return _transcoded(samples, rate, "adts", "aac", 16000, 16_000)


def g726(samples, rate):
    """A cordless telephone at 24 kbit/s."""
    return _saved(signal.resample_poly(samples, 8000, rate), 8000, format="AU", subtype="G723_24")


def lost_packets(samples, rate):
    """A tenth of all 20 ms packets repeat the one before."""
    packets = samples[: len(samples) // (rate // 50) * (rate // 50)].reshape(-1, rate // 50)
    lost = np.random.default_rng(len(samples)).random(len(packets)) < 0.1
    return packets[np.arange(len(packets)) - lost].ravel(), rate


def speakerphone(samples, rate):
    """A table's reflection, and an echo after 90 ms."""
    echoes = 0.7 * np.roll(samples, rate // 900) + 0.3 * np.roll(samples, rate // 11)
    return (samples + echoes) / 2, rate


def larger_voices(samples, rate):
    """Everyone 8% larger."""
    return samples, round(rate * 0.92)


def hd_voice(samples, rate):
    """Cut off at 7 kHz, as wideband calls are."""
    return signal.oaconvolve(samples, signal.firwin(301, 7000, fs=rate), "same"), rate


def sharp_line(samples, rate):
    """Cut off at 3.4 kHz, with no noise above."""
    return signal.resample_poly(samples, 8000, rate, window=signal.firwin(301, 3400, fs=rate)), 8000


def g722(samples, rate):
    """A desk telephone's wideband codec."""
    return _transcoded(samples, rate, "wav", "g722", 16000, 64_000)


def traffic(samples, rate):
    """Rumble as loud as the speech, fresh for each recording."""
    white = np.random.default_rng(int(abs(samples).sum() * 1e3)).normal(size=len(samples))
    noise = signal.lfilter([1], [1, -0.98], white)
    return (samples + noise * samples.std() / noise.std()) / 2, rate


def shared_music(samples, rate):
    """One synthetic tune, 10 dB down."""
    return _over(samples, music(30 * rate, rate, np.random.default_rng(99))), rate


def shared_talker(samples, rate):
    """One other person talking, 10 dB down."""
    return _over(samples, _talker()), rate


def measured_room(samples, rate):
    """A real room that neither training nor calibration has met."""
    response = read_audio(SHARED / "speech/rooms/004.flac").at(rate).samples
    heard = signal.oaconvolve(samples, response)[: len(samples)]
    return heard / abs(heard).max() / 2, rate


def shared_line(samples, rate):
    """A telephone unlike those that calibration draws: a rippled pass band, hiss and GSM."""
    band = signal.cheby1(3, 2, [300, 3400], "bandpass", fs=8000, output="sos")
    narrow = signal.sosfilt(band, signal.resample_poly(samples, 8000, rate))
    hiss = np.random.default_rng(len(narrow)).normal(0, 10**-1.5, len(narrow))
    heard = (narrow / narrow.std() + hiss) / 20
    return _saved(heard.clip(-1, 1), 8000, format="WAV", subtype="GSM610")


# The model was tuned with the first group, and never with the second.
TUNED = hall, hall_by_telephone, machine, cheap_microphone, radio, poor_mp3, noise_gate
TUNED += smaller_voices, same_sounds, narrow_opus, opus, wma, gain_control
TUNED += aac, larger_voices, hd_voice, sharp_line, shared_music, shared_talker
TUNED += g722, g726, lost_packets, speakerphone, traffic
FRESH = (measured_room,)


def _over(samples, background):
    """Each recording meets another part of the background."""
    start = int(abs(samples).sum() * 1e3)
    return mix(samples, np.resize(np.roll(background, start), len(samples)), 10)


@cache
def _talker():
    return read_audio(sorted(SHARED.glob("speech/train/ls*/*"))[3]).samples


def _saved(samples, rate, **form):
    soundfile.write(file := io.BytesIO(), samples, rate, **form)
    return soundfile.read(io.BytesIO(file.getvalue()))


def _transcoded(samples, rate, container, codec, coded_rate, bits):
    with av.open(file := io.BytesIO(), "w", container) as output:
        stream = output.add_stream(codec, coded_rate, {"b": str(bits)}, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.rate = rate
        output.mux([*stream.encode(frame), *stream.encode()])
    return io.BytesIO(file.getvalue())


def _outlines(source):
    """Each 0.3 s, by its coarse spectrum."""
    spectrum = Spectrum(cepstra=8, bands=20, low_hz=200, high_hz=3400, floor_db=40)
    tracks = static_features(read_audio(source).at(8000), spectrum).T
    tracks = tracks - tracks.mean(axis=0)
    tracks /= np.sqrt(tracks.std(axis=0) * tracks.std())
    return sliding_window_view(tracks, 30, axis=0)[:, :, ::3].reshape(-1, 90)


@cache
def _phrase():
    """A loud piece from each of 16 training speakers."""
    found = [_outlines(f"{path}@0-8") for path in sorted(SHARED.glob("speech/train/ls*/*"))[:16]]
    return np.array([each[each[:, 2:8].mean(axis=1) > 0.4][20] for each in found])

"""Fit the built-in model's diarizer: its axes on training speech, and its splits on conversations.

python recipes/diarizer.py [-o OUT]
"""

import argparse
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np
import scipy.linalg
from conversations import RATE, conversation, some_voices, through, voice
from msgspec.structs import replace
from populations import SPEECH, training_responses
from sklearn.linear_model import LogisticRegression

import voxkin
from voxkin import parallel
from voxkin.audio.augmentation import convolve, telephone_call
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.backend.vbx import WINDOW_FRAMES, Clustering
from voxkin.frontend.inputs import TELEPHONE
from voxkin.frontend.speech import Speech
from voxkin.model.diarizer import FINE_HOP, Axes, Diarizer, Track, WindowCutter
from voxkin.model.model import BUILTIN

_AXES, _SUPERVECTOR_AXES, _LASTING = 48, 80, 32  # the last covers the means of the static features
_LEAST_BYTES, _SECONDS = 22_000, 22  # of a training recording: about 10 s; how much of it is used
_QUICK_EVIDENCE = -1.5  # about one single voice in ten then gets a closer look
_SAME, _DIFFERENT = 0.25, 0.7  # how far two sides' shares of the true speakers differ


def _three_people(band, utterances) -> list[list[np.ndarray]]:
    """Each one's windows in each view, less the mean of all three, who share a room or a line."""
    random = np.random.default_rng(list(utterances[0].speaker.encode()))
    parts = [read_audio(it.recording.between(0, _SECONDS)).at(RATE).samples for it in utterances]
    audio = Audio(np.concatenate([each / (20 * each.std()) for each in parts]), RATE)
    if band.kind is TELEPHONE:
        audio = telephone_call(audio, random)
    elif random.random() < 0.5:
        rooms = training_responses()
        audio = Audio(convolve(audio.samples, rooms[random.integers(len(rooms))]), RATE)
    if not (raw := WindowCutter(band, fine=True)(Speech(audio, band.kind.rate))):
        return []
    apart = np.arange(0, len(raw.cepstral), WINDOW_FRAMES // FINE_HOP)
    edges = raw.times[apart[:, None] * FINE_HOP + [0, WINDOW_FRAMES - 1]]
    owners = np.searchsorted(np.cumsum(list(map(len, parts))) / RATE, edges)
    views = [each[apart] - each.mean(axis=0) for each in (raw.cepstral, raw.embeddings)]
    own = ((owners == who).all(axis=1) for who in range(3))
    return [[view[at] for view in views] for at in own if at.sum() > 2]


def _axes(people: list[np.ndarray], first: np.ndarray) -> Axes:
    """LDA, after the matrix `first`."""
    people = [each @ first for each in people]
    residuals = np.concatenate([each - each.mean(axis=0) for each in people])
    within = residuals.T @ residuals / (len(residuals) - len(people))
    within += 0.02 * np.diag(within.diagonal())
    means = np.array([each.mean(axis=0) for each in people])
    between, axes = (
        each[..., ::-1][..., :_AXES] for each in scipy.linalg.eigh(np.cov(means.T), within)
    )
    return Axes((first @ axes).astype(np.float16), np.maximum(between - 0.1, 0.05))


def fit_axes(band) -> tuple[Axes, Axes]:
    """A supervector is too long for LDA, so it first goes to the main axes of people's means."""
    everyone = voxkin.read_corpus(SPEECH / "train") + voxkin.read_corpus(SPEECH / "crowd/crowd.csv")
    usable = [it for it in everyone if Path(it.recording.path).stat().st_size > _LEAST_BYTES]
    order = np.random.default_rng(0).permutation(len(usable))
    groups = list(batched((usable[n] for n in order[: len(order) // 3 * 3]), 3, strict=True))
    found = parallel.each(partial(_three_people, band), groups)
    cepstral, neural = zip(*(person for group in found for person in group), strict=True)
    spread = np.concatenate([it[:, _LASTING:] - it[:, _LASTING:].mean(0) for it in cepstral]).std(0)
    spread = np.sqrt(spread * spread.mean())
    means = np.array([it[:, _LASTING:].mean(axis=0) * len(it) ** 0.5 for it in cepstral]) / spread
    main = np.linalg.svd(means, full_matrices=False)[2][:_SUPERVECTOR_AXES] / spread
    first = scipy.linalg.block_diag(np.eye(_LASTING), main.T)
    return _axes(cepstral, first), _axes(neural, np.eye(neural[0].shape[1]))


def _scenes():
    """Each is some voices, a length, and whether a wideband one goes through a room."""
    random = np.random.default_rng(1)
    for n in range(120):
        yield some_voices(2, random, ("f", "m", "")[n % 3]), random.uniform(10, 80), True
    for n in range(45):
        yield some_voices(3 + n % 3, random), 30 * (3 + n % 3), True
    for n in range(220):
        yield some_voices(1, random), np.exp(random.uniform(np.log(6), np.log(180))), n % 2
    for name in "emotion", "children", "arabic", "mandarin":
        folders = sorted((SPEECH / "populations" / name).iterdir())[:30]
        voices = [voice(each / "enroll.opus") for each in folders]
        yield from (([each], 60, False) for each in voices)
        yield from ((pair, 60, False) for pair in batched(voices, 2, strict=True))
    for folder in sorted((SPEECH / "populations/emotion").iterdir())[:20]:  # one voice, many moods
        yield [np.concatenate(list(map(voice, sorted(folder.iterdir()))))], 60, False


def _heard(diarizer: Diarizer, band, numbered) -> list:
    """The quick and the fine windows of a scene, each with its true speaker."""
    number, (voices, seconds, in_room) = numbered
    audio, turns = conversation(voices, seconds, random := np.random.default_rng(number))
    audio = through(audio, band.kind, random) if in_room or band.kind is TELEPHONE else audio
    speech, (starts, _, people), found = Speech(audio, band.kind.rate), np.array(turns).T, []
    for fine in False, True:
        (track := Track(diarizer, band, fine=fine)).add(speech, 0)
        truth = people[np.searchsorted(starts, track.times[track.middles]) - 1].astype(int)
        found.append((track.windows(), truth))
    return found


def _examples(clustering: Clustering, most: int, scene) -> list:
    """The splits on the way to the true number of people, and those that would overshoot it."""
    windows, truth = scene
    examples = []
    for count in range(1, min(len(np.unique(truth)), most) + 1):
        for split in clustering.splits(windows, clustering(windows, count, count).argmax(axis=1)):
            one, other = (np.bincount(truth[side], minlength=5) / len(side) for side in split.sides)
            if not _SAME < (apart := abs(one - other).sum() / 2) < _DIFFERENT:
                examples.append((split.cues, apart > _SAME))
    return examples


def _fitted(clustering: Clustering, scenes: list, most: int) -> Clustering:
    for _ in range(2):  # the weights decide which splits are met
        found = parallel.each(partial(_examples, clustering, most), [it for it in scenes if it[0]])
        cues, labels = map(np.array, zip(*(it for part in found for it in part), strict=True))
        fit = LogisticRegression(alpha=0.03, max_iter=2000).fit(cues[:, 1:], labels)
        weights = np.append(fit.intercept_, fit.coef_).round(3)
        clustering = replace(clustering, weights=tuple(weights.tolist()))
    return clustering


def with_diarizer(model: voxkin.Model) -> voxkin.Model:
    """One set of weights serves both bands."""
    start = 0, -0.6, 0, 0, 1, 0, 0  # the distance in the cepstra, less what noise would give
    axes = {band.kind: fit_axes(band) for band in model.bands}
    quick, fine = Clustering(start, _QUICK_EVIDENCE), Clustering((*start, 0, 0, 0, 0))
    hear, scenes = partial(_heard, Diarizer(axes, fine, quick)), list(enumerate(_scenes()))
    heard = [it for band in model.bands for it in parallel.each(partial(hear, band), scenes)]
    quickly, finely = map(list, zip(*heard, strict=True))
    return replace(
        model, diarizer=Diarizer(axes, _fitted(fine, finely, 5), _fitted(quick, quickly, 1))
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("-o", "--output", type=Path, default=BUILTIN)
    args = parser.parse_args()
    with voxkin.Run().started():
        with_diarizer(voxkin.Model.load()).save(args.output)

"""Several recordings that are said to be of one speaker."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from voxkin import artifact
from voxkin.arrays import Array
from voxkin.backend.pairs import Pairs
from voxkin.model.gallery import Gallery
from voxkin.model.voiceprint import Voiceprint
from voxkin.model.voices import Voice, Voices

if TYPE_CHECKING:
    from voxkin.model.model import Model


def as_one_speaker(model: Model, heard: Mapping[str, Voices], *, checked: bool) -> Voices:
    """The named recordings merged, each once. A mix of two people would let either of them pass."""
    distinct: dict[str, tuple[str, Voiceprint]] = {}
    for name, voices in heard.items():
        voiceprint = voices.each[0].voiceprint
        if voices.doubt or not voiceprint.speech:
            return _unusable(name, voices.doubt or model.rules.why_unusable(voiceprint))
        distinct.setdefault(artifact.fingerprint(voiceprint), (name, voiceprint))
    names, voiceprints = zip(*distinct.values(), strict=True)
    if checked and model.calibrations:
        usable = [n for n, each in enumerate(voiceprints) if not model.rules.why_unusable(each)]
        groups = separate_voices(model, [voiceprints[n] for n in usable])
        if odd := odd_one_out([names[n] for n in usable], groups):
            return _unusable(*odd)
    return Voices([Voice(Voiceprint.merge(voiceprints), [])])


def odd_one_out(names: Sequence[str], voices: Sequence[list[int]]) -> tuple[str, str] | None:
    """A recording of the least of some `separate_voices`, and what to say of it."""
    if len(voices) < 2:
        return None
    main, *_, odd = (names[voice[0]] for voice in sorted(voices, key=len, reverse=True))
    return odd, f"sounds like someone else, not the speaker of {main}"


def separate_voices(model: Model, voiceprints: Sequence[Voiceprint]) -> list[list[int]]:
    """Merge the two most alike groups, for as long as the evidence points to one speaker.

    Judging each against all the others would let a near copy of a recording vouch for it.
    """
    groups, merged = {n: [n] for n in range(len(voiceprints))}, list(voiceprints)
    if len(groups) < 2:
        return list(groups.values())
    ratios = _ratios(model, merged, merged)
    ratios = (ratios + ratios.T) / 2
    np.fill_diagonal(ratios, -np.inf)
    while ratios.max() >= 0:
        kept, joined = sorted(divmod(int(ratios.argmax()), len(ratios)))
        groups[kept] += groups.pop(joined)
        merged[kept] = Voiceprint.merge([merged[kept], merged[joined]])
        ratios[joined] = ratios[:, joined] = -np.inf
        if others := [n for n in groups if n != kept]:
            row = _ratios(model, [merged[kept]], [merged[n] for n in others])[0]
            ratios[kept, others] = ratios[others, kept] = row
    return list(groups.values())


def _ratios(model: Model, enrollments: Sequence[Voiceprint], tests: Sequence[Voiceprint]) -> Array:
    scored = Gallery(model, enrollments).score(tests, Pairs.all(len(enrollments), len(tests)))
    return scored.fused(model.calibrations).reshape(len(enrollments), len(tests))


def _unusable(name: str, cause: str) -> Voices:
    return Voices([Voice(Voiceprint({}, {}, f"includes {name}, which {cause}"), [])])

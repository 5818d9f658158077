"""Who speaks on each side of a list of trials."""

from collections.abc import Mapping

import numpy as np

from voxkin.arrays import Array
from voxkin.data.metadata import Facts
from voxkin.data.trials import Trials
from voxkin.errors import DataError
from voxkin.files import PathLike


def speakers_of(
    trials: Trials, facts: Mapping[str, Facts], source: PathLike | None = None
) -> tuple[Array | None, Array | None]:
    """Each trial's enrolled and test speaker, as numbers that follow the order of their names.

    A side is `None` if `facts`, which were read from `source`, give none of its speakers.
    """
    if source and facts.keys().isdisjoint(trials.enroll_names + trials.test_names):
        raise DataError(
            f"{source}: names no recording in the list, such as {trials.test_names[0]!r}"
        )
    known = {name: fact.speaker for name, fact in facts.items() if fact.speaker}
    numbers = {speaker: number for number, speaker in enumerate(sorted(set(known.values())))}

    def side(names: list[str], indices: Array) -> Array | None:
        missing = [name for name in names if name not in known]
        if len(missing) == len(names):
            return None
        if missing:
            raise DataError(f"{source}: gives no speaker for {missing[0]!r}")
        speakers: Array = np.array([numbers[known[name]] for name in names], np.int32)[indices]
        return speakers

    return side(trials.enroll_names, trials.enroll), side(trials.test_names, trials.test)

"""Writing the trials, and the metadata, that validate a model on a corpus."""

import logging

from voxkin import parallel
from voxkin.data.corpus import Utterance, read_corpus
from voxkin.data.metadata import Facts, write_metadata
from voxkin.data.trials import write_trials
from voxkin.files import STANDARD, PathLike
from voxkin.frontend.inputs import read_input
from voxkin.jobs.pairing import cross_session_trials, list_folder, listed_name
from voxkin.outputs import checked_run, reserve

_log = logging.getLogger(__name__)


@checked_run()
def list_trials(
    data: PathLike,
    output: PathLike = STANDARD,
    *,
    metadata: PathLike | None,
    limit: int,
    root: PathLike | None,
) -> None:
    """Names are relative to the list's folder or, if it is printed, to the current one."""
    for path in filter(None, [output, metadata]):
        reserve(path)
    utterances = read_corpus(data, root=root)
    folder = list_folder(output)
    trials = cross_session_trials(utterances, folder, limit)
    if not all(trials.genders.values()):
        _log.warning("Some genders are not given, so women meet men, which flatters the figures.")
    if metadata:
        with parallel.running_on():
            found = zip(utterances, parallel.each(_facts, utterances), strict=True)
            write_metadata(metadata, {listed_name(each, folder): facts for each, facts in found})
    write_trials(output, trials)


def _facts(utterance: Utterance) -> Facts:
    seconds = sum(piece.seconds for piece in read_input(utterance.recording))
    return Facts(utterance.speaker, utterance.gender, seconds)

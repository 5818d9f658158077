"""The unreadable recordings of a long run, which are reported together."""

import logging
from collections.abc import Collection

from voxkin.data.recording import Recording, missing
from voxkin.errors import BadRecordingsError, VoxkinError
from voxkin.outputs import note_inputs

_log = logging.getLogger(__name__)


class Failures(dict[Recording, VoxkinError]):
    """Each unreadable recording, with its error."""

    def __init__(self, recordings: Collection[Recording], *, skip_bad: bool) -> None:
        """Missing files, and any that an output would replace, stop the run before its work."""
        note_inputs(each.path for each in recordings)
        super().__init__(missing(recordings))
        self._skip_bad = skip_bad
        if not skip_bad:
            self.settle()

    def settle(self) -> None:
        """Raise them all as one error or, if the run skips bad recordings, warn of them."""
        if errors := list({error.problem: error for error in self.values()}.values()):
            if not self._skip_bad:
                raise BadRecordingsError(errors)
            _log.warning("Skipped: %s", BadRecordingsError(errors))

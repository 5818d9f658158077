"""The unreadable recordings of a long run, which are reported together."""

import logging
from collections.abc import Collection

from voxkin.audio.signal import Given
from voxkin.data.recording import Recording, missing
from voxkin.errors import BadRecordingsError, VoxkinError
from voxkin.outputs import note_inputs

_log = logging.getLogger(__name__)


class Failures(dict[Recording | Given, VoxkinError]):
    """Each unreadable recording, with its error."""

    def __init__(self, recordings: Collection[Recording | Given], *, skip_bad: bool) -> None:
        """Missing files, and any that an output would replace, stop the run before its work."""
        files = [each for each in recordings if isinstance(each, Recording)]
        note_inputs(each.path for each in files)
        super().__init__(missing(files).items())
        self._skip_bad = skip_bad
        if not skip_bad:
            self.settle()

    def settle(self) -> None:
        """Raise them all as one error or, if the run skips bad recordings, warn of them."""
        if errors := list({error.problem: error for error in self.values()}.values()):
            if not self._skip_bad:
                raise BadRecordingsError(errors)
            _log.warning("Skipped: %s", BadRecordingsError(errors))

"""The unreadable recordings of a long run, which are reported together."""

import logging
from collections.abc import Iterable

from voxkin.data.recording import Recording, missing
from voxkin.errors import BadRecordingsError

_log = logging.getLogger(__name__)


class Problems(dict[Recording, str]):
    def __init__(self, recordings: Iterable[Recording], *, skip_bad: bool) -> None:
        """Missing files stop the run here, before any work is done."""
        super().__init__(missing(recordings))
        self._skip_bad = skip_bad
        if not skip_bad:
            self.settle()

    def settle(self) -> None:
        if lines := list(dict.fromkeys(self.values())):
            if not self._skip_bad:
                raise BadRecordingsError(lines)
            _log.warning("Skipped: %s", BadRecordingsError(lines))

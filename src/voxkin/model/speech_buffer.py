"""Audio that arrives in chunks, kept without its long silences."""

from collections import deque

import numpy as np

from voxkin.arrays import Array, as_array
from voxkin.audio.reading import read_audio
from voxkin.audio.signal import Audio
from voxkin.errors import AudioError
from voxkin.frontend.cepstra import FRAME_RATE
from voxkin.frontend.inputs import TELEPHONE
from voxkin.frontend.speech import Speech

_BLOCKS_PER_SECOND = 2
_MARGIN = 4  # blocks that are kept on each side of speech, so that an ordinary pause stays whole
_MOST_BLOCKS = 360  # of sparse speech, which would otherwise grow without limit


class SpeechBuffer:
    """It works in blocks of a fixed size, so that the size of the chunks changes nothing."""

    def __init__(self, rate: int) -> None:
        read_audio((np.zeros(0), rate))  # refuses an impossible rate
        self._rate, self._size = int(rate), int(rate) // _BLOCKS_PER_SECOND
        self._waiting: deque[Array] = deque()
        self._rest = np.empty(0, np.float32)
        self._blocks: list[tuple[int, Array]] = []  # each with its number in the stream
        self._speech = np.empty(0)  # seconds, in each of the blocks that have been measured
        self._taken = 0

    @property
    def seconds(self) -> float:
        """The length of all the audio that has been taken."""
        return (self._taken * self._size + len(self._rest) * (not self._waiting)) / self._rate

    @property
    def speech(self) -> float:
        """The seconds of speech that it held when it last measured them."""
        return float(self._speech.sum())

    @property
    def is_full(self) -> bool:
        """Whether it can take no more."""
        return len(self._blocks) >= _MOST_BLOCKS

    def put(self, chunk: Array) -> None:
        """Queue some samples of one channel."""
        if (chunk := as_array(chunk)).ndim != 1:
            raise AudioError("a stream takes one channel, as a one-dimensional array")
        samples = np.concatenate([self._rest, read_audio((chunk, self._rate)).samples])
        whole = len(samples) - len(samples) % self._size
        self._waiting.extend(samples[:whole].reshape(-1, self._size))
        self._rest = samples[whole:].copy()

    def fill(self, seconds: float) -> bool:
        """Take queued audio until it holds so much speech or is full, and say whether it is so."""
        while self._waiting and not self.is_full:
            self._blocks.append((self._taken, self._waiting.popleft().copy()))
            self._taken += 1
            unmeasured = (len(self._blocks) - len(self._speech)) / _BLOCKS_PER_SECOND
            if self.speech + unmeasured >= seconds or self.is_full:
                self._measure()
                if self.speech >= seconds:
                    return True
        return self.is_full

    def audio(self, last: float = np.inf) -> Audio:
        """What it holds, or the end of that with so many seconds of speech."""
        blocks = [samples for _, samples in self._blocks[self._first_of_last(last) :]]
        return Audio(np.concatenate([self._rest[:0], *blocks]), self._rate)

    def time_of(self, seconds: float) -> float:
        """When a point of `audio()` came, in seconds of the stream."""
        place, within = divmod(seconds * self._rate, self._size)
        return (self._blocks[int(place)][0] * self._size + within) / self._rate

    def keep(self, first: float, last: float) -> None:
        """Drop all but so many seconds of speech at the start and at the end."""
        head = int(np.searchsorted(self._speech.cumsum(), first)) + 1
        places = np.arange(len(self._speech))
        self._select((places < head) | (places >= self._first_of_last(last)))

    def close(self) -> Audio:
        """Let go of everything, and give what was taken, with any samples short of a block."""
        rest = self._rest[:0] if self._waiting else self._rest
        audio = Audio(np.concatenate([self.audio().samples, rest]), self._rate)
        self._blocks, self._rest = [], np.zeros_like(rest)
        self._waiting.clear()
        return audio

    def _first_of_last(self, seconds: float) -> int:
        return max(
            len(self._speech) - 1 - int(np.searchsorted(self._speech[::-1].cumsum(), seconds)), 0
        )

    def _measure(self) -> None:
        times = Speech(self.audio(), TELEPHONE.rate).times()
        edges = np.arange(len(self._blocks) + 1) * self._size / self._rate
        self._speech = np.histogram(times, edges)[0] / FRAME_RATE
        spoken = np.append(np.flatnonzero(self._speech), len(self._blocks))  # speech may follow
        self._select(abs(np.arange(len(self._blocks))[:, None] - spoken).min(axis=1) <= _MARGIN)

    def _select(self, kept: Array) -> None:
        self._blocks = [block for block, keep in zip(self._blocks, kept, strict=True) if keep]
        self._speech = self._speech[kept]

"""The blocks of a shorten stream: linear prediction, with Rice-coded residuals (Robinson, 1994)."""

from typing import NamedTuple

import numpy as np

from voxkin.arrays import Array
from voxkin.kernels.compiler import inline, kernel

MAX_BLOCK, MAX_ORDER, MAX_MEANS, MAX_SHIFT = 8192, 64, 64, 32
GOING, FINISHED, DAMAGED = range(3)
POSITION, BLOCK_SIZE, SHIFT, OUTCOME = range(4)  # of a decoder's state; the position is in bits

_FIXED_ORDERS, _QUIT, _RESIZE, _RESCALE, _LPC, _ZERO, _VERBATIM = 4, 4, 5, 6, 7, 8, 9  # commands
_POINT = 5  # fractional bits of a coefficient
_WIDEST = 33  # bits in the fixed part of a code
# The polynomial predictors of orders 0 to 3.
_BINOMIALS = np.array([[0, 0, 0], [1, 0, 0], [2, -1, 0], [3, -3, 1]]) << _POINT


class Decoder(NamedTuple):
    """All that is carried from one call of `decode` to the next."""

    state: Array  # (4,) int64
    history: Array  # (channels, order): each one's last values
    means: Array  # (channels, n): of each one's last blocks
    values: Array  # (order + MAX_BLOCK,): scratch
    weights: Array  # (order,): scratch

    @classmethod
    def start(cls, position: int, block: int, channels: int, order: int, means: int) -> Decoder:
        """At the first command of a stream with this header."""
        order = max(order, _FIXED_ORDERS - 1)
        shapes = (channels, order), (channels, means), order + MAX_BLOCK, order
        state = np.array([position, block, 0, GOING], np.int64)
        return cls(state, *(np.zeros(shape, np.int64) for shape in shapes))


def unsigned(data: Array | bytes, position: int, width: int) -> tuple[int, int]:
    """The code at a position, and the next position: high bits in unary, then `width` low bits."""
    value, end = 0, 8 * len(data)
    while position < end and not data[position >> 3] >> (~position & 7) & 1:
        value, position = value + 1, position + 1
    if position + width >= end or width > _WIDEST:
        return 0, end + 1
    for at in range(position + 1, position + 1 + width):
        value = value << 1 | data[at >> 3] >> (~at & 7) & 1
    return value, position + 1 + width


_unsigned = inline(unsigned)  # the header is read by the same function, uncompiled


@inline
def _rounded_mean(total: int, count: int) -> int:
    total += count // 2
    return total // count if total >= 0 else -(-total // count)  # towards zero, as in C


@kernel
def decode(data: Array, decoder: Decoder, mu_law: Array, out: Array) -> int:
    """Fill `out`, (frames, channels), while it has room for any block. Return the frames written.

    `mu_law` is empty for PCM. Otherwise it is (shifts, 256): the sample for each value from −128.
    """
    state, history, means, values, weights = decoder
    position, size, shift = state[POSITION], state[BLOCK_SIZE], state[SHIFT]
    reach, kept, end = history.shape[1], means.shape[1], 8 * len(data)
    filled, channel, outcome = 0, 0, DAMAGED
    while position <= end and 0 < size <= MAX_BLOCK and shift <= MAX_SHIFT:
        if filled + size > len(out):
            outcome = GOING
            break
        command, position = _unsigned(data, position, 2)
        if command == _QUIT:
            outcome = FINISHED
            break
        if command > _VERBATIM or (command == _RESIZE and channel):
            break
        # Every command but one has an argument: the residuals' width, a shift or a length.
        argument = 0
        if command != _ZERO:
            width = 5 if command == _VERBATIM else 2 if _RESIZE <= command <= _RESCALE else 3
            argument, position = _unsigned(data, position, width)
        if command == _RESIZE:
            size, position = _unsigned(data, position, argument)
        elif command == _RESCALE:
            shift = argument
        elif command == _VERBATIM:
            for _ in range(argument):
                position = _unsigned(data, position, 8)[1]
        else:
            mean, order, rounding = 0, 0, 0
            if kept and command != _ZERO:
                for n in range(kept):
                    mean += means[channel, n]
                mean = _rounded_mean(mean, kept) >> shift
            if command == _LPC:
                order, position = _unsigned(data, position, 2)
                if order > reach:
                    break
                for n in range(order):
                    code, position = _unsigned(data, position, _POINT + 1)
                    weights[n] = code >> 1 ^ -(code & 1)
                rounding = 1 << _POINT
            elif command < _FIXED_ORDERS:
                order = command
                for n in range(order):
                    weights[n] = _BINOMIALS[order, n]
            for n in range(reach):
                values[n] = history[channel, n]
            total, code = 0, 0
            for t in range(reach, reach + size):
                if command != _ZERO:
                    code, position = _unsigned(data, position, argument + 1)
                predicted = rounding
                for n in range(order):
                    predicted += weights[n] * (values[t - 1 - n] - mean)
                values[t] = value = (code >> 1 ^ -(code & 1)) + (predicted >> _POINT) + mean
                total += value
                if len(mu_law):
                    value = mu_law[shift, min(max(value + 128, 0), 255)]
                else:
                    value = min(max(value << shift, -32768), 32767)
                out[filled + t - reach, channel] = value
            for n in range(reach):
                history[channel, n] = values[size + n]
            for n in range(kept):
                latest = _rounded_mean(total, size) << shift
                means[channel, n] = means[channel, n + 1] if n + 1 < kept else latest
            channel = (channel + 1) % out.shape[1]
            filled += 0 if channel else size
    state[POSITION], state[BLOCK_SIZE], state[SHIFT] = position, size, shift
    state[OUTCOME] = outcome
    return filled

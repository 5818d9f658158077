"""Training the network in rounds: draw fresh excerpts, learn from them, and save a checkpoint."""

import logging

import numpy as np
import torch
from torch import Tensor

from voxkin import parallel
from voxkin.arrays import Array
from voxkin.artifact import Component, fingerprint
from voxkin.training.network.architecture import SpeakerNetwork
from voxkin.training.network.excerpts import Examples, ExcerptSource, Surroundings
from voxkin.training.network.graph import as_onnx, load_weights
from voxkin.training.network.learner import Learner
from voxkin.training.network.schedule import Schedule
from voxkin.training.training_set import TrainingSet

_log = logging.getLogger(__name__)
_BATCH = 128
_ROUND_EXCERPTS = 8192  # 250 MB, and about a minute's work for one core
_HEARINGS = 3  # crops from each excerpt, which costs more to augment than a crop does to learn
_EXCERPT_LENGTH = 1.5  # in crops
_WARM_UP = 0.04  # of training
_WIDEST_MASK = 8  # bands


class _Checkpoint(Component, frozen=True):
    rounds: int
    state: list[Array]


def train_network(
    training_set: TrainingSet, schedule: Schedule, surroundings: Surroundings, start: Array | None
) -> Array:
    """The bytes of the trained network's ONNX file. `start` is those of the one to fine-tune."""
    source, settings = ExcerptSource(training_set, surroundings), training_set.frontend.settings
    key = fingerprint(
        (training_set.utterances, settings, schedule, surroundings, source.rooms, start)
    )
    per_epoch = -(-source.excerpt_count // _ROUND_EXCERPTS)
    rounds, size = schedule.epochs * per_epoch, max(source.excerpt_count // per_epoch, _BATCH)
    torch.set_num_threads(max(1, parallel.thread_count() - 1))  # one is left to augment
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(schedule.seed)
        network = SpeakerNetwork(sum(settings.blocks))
        learner = Learner(network, source.class_count)
    if start is not None:
        load_weights(network, start)
    saved = training_set.cache.load(key, _Checkpoint)
    for tensor, values in zip(learner.state(), saved.state if saved else [], strict=bool(saved)):
        tensor.copy_(torch.tensor(values).reshape(tensor.shape))
    first = saved.rounds if saved else 0

    def draw(done: int) -> Examples:
        stage = schedule.at(done / rounds)
        frames = int(_EXCERPT_LENGTH * stage.frames)
        return source.draw(size, frames, stage.pitch_spread, schedule.seed, done)

    for done, examples in enumerate(parallel.prefetched(draw, range(first, rounds)), first):
        parallel.report("Training the network", done, rounds)
        if start is not None and not done:
            for batch in parallel.batches(range(size), _BATCH):
                frames, classes = (torch.from_numpy(each[batch]) for each in examples)
                learner.imprint(frames.float(), classes)
        accuracy = _learn(learner, examples, schedule, done, rounds)
        state = [each.numpy() for each in learner.state()]
        training_set.cache.save(key, _Checkpoint(done + 1, state))
        _log.debug("Round %d of %d: %.1f%% classified rightly.", done + 1, rounds, 100 * accuracy)
    parallel.report("Training the network", rounds, rounds)
    return as_onnx(network, sum(settings.blocks))


def _learn(
    learner: Learner, examples: Examples, schedule: Schedule, done: int, rounds: int
) -> float:
    """One round's steps. Returns the share of its crops that were classified rightly."""
    random, length = np.random.default_rng([schedule.seed, done]), schedule.at(done / rounds).frames
    count, right = len(examples.classes) // _BATCH, []
    for hearing in range(_HEARINGS):
        # A class that had moved towards an excerpt would reward knowing its room and its noise.
        learner.classes.requires_grad_(hearing == _HEARINGS - 1 or done < _WARM_UP * rounds)
        order = random.permutation(len(examples.classes))[: count * _BATCH]
        for step, batch in enumerate(order.reshape(count, _BATCH), hearing * count):
            rate, margin, *_ = schedule.at((done + step / (_HEARINGS * count)) / rounds)
            crops, classes = _crops(examples.frames, batch, length, random), examples.classes[batch]
            right.append(learner.step(crops, torch.from_numpy(classes), rate, margin))
    return float(np.mean(right))


def _crops(frames: Array, chosen: Array, length: int, random: np.random.Generator) -> Tensor:
    """A stretch of each chosen excerpt. In half of them, a few neighbouring bands are masked."""
    starts = random.integers(frames.shape[1] - length + 1, size=(len(chosen), 1))
    crops = torch.from_numpy(frames[chosen[:, None], starts + np.arange(length)]).float()
    above = np.arange(frames.shape[2]) - random.integers(frames.shape[2], size=(len(chosen), 1, 1))
    widths = random.integers(-_WIDEST_MASK, _WIDEST_MASK, (len(chosen), 1, 1), endpoint=True)
    return crops.masked_fill_(torch.from_numpy((above >= 0) & (above < widths)), 0)

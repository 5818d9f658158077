"""One step of learning: the additive-margin softmax, and the optimisers that follow it."""

import torch
from torch import Tensor
from torch.nn import functional

from voxkin.training.network.architecture import DIMENSIONS, SpeakerNetwork

_SCALE = 30  # of cosines, as logits
_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.08
_ADAM_SHARE = 0.15  # of the learning rate
_ADAM_BETAS = 0.9, 0.999
_NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # a quintic that drives singular values towards 1


class Learner:
    """A network, a unit vector for each class, and the moments of their gradients.

    Matrices move by Muon (Jordan et al., 2024), and all else by Adam. PyTorch's own Muon takes no
    convolutions, and computes in bfloat16 even on processors that must emulate it.
    """

    def __init__(self, network: SpeakerNetwork, class_count: int) -> None:
        self.network = network.to(memory_format=torch.channels_last)
        self.classes = functional.normalize(torch.randn(class_count, DIMENSIONS)).requires_grad_()
        self._half = torch.cpu._is_avx512_bf16_supported()
        weights = list(network.parameters())
        self._momenta = {each: torch.zeros_like(each) for each in weights if each.ndim > 1}
        others = [self.classes, *(each for each in weights if each.ndim == 1)]
        self._adam = torch.optim.Adam(others, 0, _ADAM_BETAS, fused=True)
        for each in others:
            each.grad = torch.zeros_like(each)
        self._adam.step()  # it moves nothing, but makes the moments that `state` lists

    def state(self) -> list[Tensor]:
        """All that a checkpoint must hold. Writing into these restores it."""
        adam = [each for moments in self._adam.state.values() for each in moments.values()]
        weights = self.network.state_dict().values()
        return [*weights, self.classes.detach(), *self._momenta.values(), *adam]

    @torch.no_grad()
    def imprint(self, frames: Tensor, classes: Tensor) -> None:
        """Move classes to their embeddings, so that fine-tuning does not begin with noise."""
        embeddings = functional.normalize(self.network.eval()(frames))
        self.classes.index_add_(0, classes, embeddings, alpha=10)
        self._normalize_classes()

    def step(self, frames: Tensor, classes: Tensor, rate: float, margin: float) -> float:
        """Learn from a batch, and return the share of it that was classified rightly."""
        with torch.autocast("cpu", torch.bfloat16, self._half):
            embeddings = functional.normalize(self.network.train()(frames).float())
            logits = functional.linear(_SCALE * embeddings, self.classes).float()
        right = (logits.detach().amax(1) <= logits.detach()[range(len(classes)), classes]).float()
        logits.scatter_add_(1, classes[:, None], torch.full((len(classes), 1), -_SCALE * margin))
        self.network.zero_grad()
        self.classes.grad = None
        torch.autograd.backward(functional.cross_entropy(logits, classes))
        self._adam.param_groups[0]["lr"] = _ADAM_SHARE * rate
        self._adam.step()
        self._muon(rate)
        if self.classes.requires_grad:
            self._normalize_classes()
        return float(right.mean())

    @torch.no_grad()
    def _normalize_classes(self) -> None:
        self.classes /= self.classes.norm(dim=1, keepdim=True)

    @torch.no_grad()
    def _muon(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            ahead = weight.grad.lerp_(momentum, _MOMENTUM).flatten(1)
            update = _orthogonalized(ahead.bfloat16() if self._half else ahead)
            size = rate * max(1, len(update) / update.shape[1]) ** 0.5
            weight.mul_(1 - rate * _WEIGHT_DECAY).sub_(update.reshape(weight.shape), alpha=size)


def _orthogonalized(matrix: Tensor) -> Tensor:
    """Roughly U Vᵀ, for a matrix U S Vᵀ."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        powers = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, powers, matrix, beta=linear)
    return matrix

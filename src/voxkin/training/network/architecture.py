"""The network: 2-D convolutions over time and frequency, 1-D ones over time, and pooling.

It has 1.2 million weights, and takes about 50 million multiply-adds for a second of speech.
"""

import torch
from torch import Tensor, nn

DIMENSIONS = 192
STACKED = 4  # frames that enter together, so that every layer runs at 25 steps a second
_WIDTH, _POOLED = 256, 768


class SpeakerNetwork(nn.Module):
    """From (batch, frames, bands) of log filter banks less their mean, to (batch, DIMENSIONS)."""

    def __init__(self, bands: int) -> None:
        super().__init__()
        self.spectral = nn.Sequential(
            _layer(STACKED, 32, (3, 5), band_stride=2),
            _layer(32, 48, (3, 3), band_stride=2),
            _Residual(_layer(48, 48, (3, 3))),
            _layer(48, 64, (3, 3), band_stride=2),
            _Residual(_layer(64, 64, (3, 3))),
            _Residual(_layer(64, 64, (3, 3))),
        )
        self.temporal = nn.Sequential(
            _layer(64 * -(-bands // 8), _WIDTH, (1, 1)),
            _Residual(_layer(_WIDTH, _WIDTH, (1, 3)), _SqueezeExcitation()),
            _Residual(_layer(_WIDTH, _WIDTH, (1, 3)), _SqueezeExcitation()),
            _layer(_WIDTH, _POOLED, (1, 1)),
        )
        self.embedding = nn.Sequential(
            nn.BatchNorm1d(2 * _POOLED),
            nn.Linear(2 * _POOLED, DIMENSIONS, bias=False),
            nn.BatchNorm1d(DIMENSIONS),
        )

    def forward(self, frames: Tensor) -> Tensor:
        """Frames past the last whole stack are dropped."""
        stacks = torch.unflatten(
            frames[:, : frames.shape[1] // STACKED * STACKED], 1, (-1, STACKED)
        )
        maps = self.spectral(stacks.transpose(1, 2).contiguous(memory_format=torch.channels_last))
        steps = maps.permute(0, 2, 3, 1).flatten(2).unsqueeze(1).permute(0, 3, 1, 2)
        tracks = self.temporal(steps).permute(0, 2, 3, 1).flatten(1, 2).float()  # (batch, steps, ·)
        mean = tracks.mean(1)
        deviation = ((tracks * tracks).mean(1) - mean * mean).clamp(min=1e-4).sqrt()
        embedding: Tensor = self.embedding(torch.cat([mean, deviation], 1))
        return embedding


def _layer(inputs: int, outputs: int, kernel: tuple[int, int], band_stride: int = 1) -> nn.Module:
    """Its maps are (batch, channels, steps, bands), or (batch, channels, 1, steps) in 1-D."""
    padding = kernel[0] // 2, kernel[1] // 2
    convolution = nn.Conv2d(inputs, outputs, kernel, (1, band_stride), padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, *layers: nn.Module) -> None:
        super().__init__()
        self.branch = nn.Sequential(*layers)

    def forward(self, maps: Tensor) -> Tensor:
        total: Tensor = maps + self.branch(maps)
        return total


class _SqueezeExcitation(nn.Module):
    """Scales each channel by a gate that sees the whole recording (Hu et al., 2018)."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = nn.Sequential(
            nn.Linear(_WIDTH, 64), nn.ReLU(), nn.Linear(64, _WIDTH), nn.Sigmoid()
        )

    def forward(self, maps: Tensor) -> Tensor:
        gated: Tensor = maps * self.gate(maps.mean((2, 3)))[:, :, None, None]
        return gated

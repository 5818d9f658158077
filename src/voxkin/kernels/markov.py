"""The forward–backward algorithm, for a chain that either stays or draws its next state anew."""

from voxkin.arrays import Array
from voxkin.kernels.compiler import kernel


@kernel
def smooth(likelihoods: Array, stay: Array, priors: Array, posteriors: Array, later: Array) -> None:
    """Fill the (steps, states) posteriors. `stay[t]` leads into step t; `later` is room."""
    steps, states = likelihoods.shape
    for t in range(steps):
        total = 0.0
        for s in range(states):
            before = stay[t] * posteriors[t - 1, s] + (1 - stay[t]) * priors[s] if t else priors[s]
            posteriors[t, s] = before * likelihoods[t, s]
            total += posteriors[t, s]
        for s in range(states):
            posteriors[t, s] /= total
    for s in range(states):
        later[s] = 1
    for t in range(steps - 1, 0, -1):
        drawn, total = 0.0, 0.0
        for s in range(states):
            later[s] *= likelihoods[t, s]
            drawn += priors[s] * later[s]
        for s in range(states):
            later[s] = stay[t] * later[s] / drawn + 1 - stay[t]
            posteriors[t - 1, s] *= later[s]
            total += posteriors[t - 1, s]
        for s in range(states):
            posteriors[t - 1, s] /= total

"""A restricted Boltzmann machine with Gaussian visible units and binary hidden units."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from hsgcore import Plugin, hookimpl
from hsgcore.contracts import Floats, Ints
from hsgplugins.extractors._learned import Learned, sample

_BATCH = 64
_MOMENTUM = 0.9


def _logistic(values: Floats) -> Floats:
    return (np.tanh(values / 2) + 1) / np.float32(2)  # This form cannot overflow.


@dataclass
class Rbm(Learned):
    """The hidden units' probabilities in a Gaussian-Bernoulli RBM.

    With v the input, centred and scaled to a mean variance of one, the energy is
    |v - a|² / 2 - b·h - v·Wh. It is trained by one-step contrastive divergence (Hinton, 2002).
    """

    components: Annotated[int, Field(ge=1, le=16_384, description="hidden units")] = 256
    epochs: Annotated[int, Field(ge=1, description="the most passes over the images")] = 100
    steps: Annotated[int, Field(ge=1, description="the most updates, each from 64 images")] = 1000
    rate: Annotated[
        float, Field(gt=0, le=1, description="learning rate, held to 2 / components")
    ] = 0.008

    def fit(self, batch: Floats, labels: Ints | None, seed: int) -> None:
        batch = batch[sample(len(batch), self.steps * _BATCH, seed)]
        mean = batch.mean(axis=0, dtype=np.float64).astype(np.float32)
        visible = batch - mean
        deviation = np.sqrt(np.vecdot(visible, visible).mean() / visible.shape[1]) or 1
        visible /= deviation
        weights, visible_bias, hidden_bias = self._train(visible, np.random.default_rng(seed))
        self.restore(
            {
                "mean": mean,
                "deviation": np.array([deviation]),
                "weights": weights,
                "visible_bias": visible_bias,
                "hidden_bias": hidden_bias,
            }
        )

    def transform(self, batch: Floats) -> Floats:
        arrays = self._arrays
        visible = np.divide(batch - arrays["mean"], arrays["deviation"])
        return _logistic(visible @ arrays["weights"] + arrays["hidden_bias"])

    def _train(self, visible: Floats, rng: np.random.Generator) -> list[Floats]:
        count, width = visible.shape
        weights = 0.01 * rng.standard_normal((width, self.components), np.float32)
        visible_bias = np.zeros(width, np.float32)
        hidden_bias = np.zeros(self.components, np.float32)
        parameters = [weights, visible_bias, hidden_bias]
        velocities = [np.zeros_like(parameter) for parameter in parameters]
        # Reconstructions sum over the hidden units, so past this rate they overshoot and diverge.
        rate = min(self.rate, 2 / self.components)
        steps = min(self.steps, self.epochs * math.ceil(count / _BATCH))
        for step in range(steps):
            data = visible[rng.choice(count, min(count, _BATCH), replace=False)]
            hidden = _logistic(data @ weights + hidden_bias)
            hidden_sample = (rng.random(hidden.shape, np.float32) < hidden).astype(np.float32)
            reconstruction = hidden_sample @ weights.T + visible_bias
            reconstruction += rng.standard_normal(reconstruction.shape, np.float32)
            hidden_again = _logistic(reconstruction @ weights + hidden_bias)
            gradients = (
                np.vstack([data, reconstruction]).T @ np.vstack([hidden, -hidden_again]),
                (data - reconstruction).sum(axis=0),
                (hidden - hidden_again).sum(axis=0),
            )
            for parameter, velocity, gradient in zip(
                parameters, velocities, gradients, strict=True
            ):
                velocity *= _MOMENTUM
                velocity += rate * (1 - step / steps) / len(data) * gradient
                parameter += velocity
        return parameters


@hookimpl
def hsg_extractors() -> Iterator[Plugin]:
    yield Plugin("rbm", Rbm, api=1)

"""A least-squares problem for the optimiser loop, the same on every release's code."""

import numpy as np

from roboretry_lab.training.fit import fit


def fitted(checkpoint, drawn):
    """`drawn` is called before each of the six steps."""

    def draw(rng):
        drawn()
        return {"x": rng.normal(size=(4, 3)).astype(np.float32)}

    def loss(weights, batch):
        return ((batch["x"] @ weights["w"] + weights["b"] - batch["x"][:, :2]) ** 2).mean()

    start = {"w": np.zeros((3, 2), np.float32), "b": np.ones(2, np.float32)}
    return fit(start, loss, draw, 6, 0.1, checkpoint)

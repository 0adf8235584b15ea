"""LeNet-5 (LeCun and others, "Gradient-based learning applied to document recognition").

This module needs PyTorch, from the optional extra `lenet`.
"""

import numpy as np
lazy import torch
lazy from torch import nn

from tcore.studies.prediction.occlusion import Digits, ImageCorruption
from tcore.utils import FloatArray, IntArray, draw_root_seed

_BATCH_SIZE = 125
_MAX_LEARNING_RATE = 0.006


def classify_by_lenet(
    training: Digits,
    corruption: ImageCorruption,
    images: FloatArray,
    rng: np.random.Generator,
    *,
    epoch_count: int = 40,
) -> IntArray:
    """Train a new network, then label `images`.

    Each epoch draws new noise: with a fifteenth of the paper's digits, the network would otherwise
    overfit the noise.
    """
    # Networks train concurrently, and PyTorch's own threads would change the summation order.
    torch.set_num_threads(1)
    network = _build_network(rng)
    optimizer = torch.optim.Adam(network.parameters())
    batch_count = max(1, len(training.labels) // _BATCH_SIZE)
    scheduler = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, _MAX_LEARNING_RATE, total_steps=epoch_count * batch_count
    )
    labels = torch.from_numpy(training.labels)
    for _ in range(epoch_count):
        inputs = _to_tensor(corruption.apply(training.images, rng))
        for batch in np.array_split(rng.permutation(len(labels)), batch_count):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
            optimizer.step()
            scheduler.step()
    with torch.no_grad():
        return np.asarray(network(_to_tensor(images)).argmax(dim=1).numpy())


def _to_tensor(images: FloatArray) -> torch.Tensor:
    """Center the pixels, and add a channel axis."""
    return torch.from_numpy(images - np.float32(0.5)).unsqueeze(1)


def _build_network(rng: np.random.Generator) -> nn.Module:
    """Build the common modern form: ReLU, fully connected feature maps, and a softmax output."""
    network = nn.Sequential(
        *(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.AvgPool2d(2)),
        *(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.AvgPool2d(2), nn.Flatten()),
        *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, 10)),
    )
    # PyTorch's default initialization draws from its global random state.
    generator = torch.Generator().manual_seed(draw_root_seed(rng))
    for parameter in network.parameters():
        if parameter.dim() > 1:
            nn.init.kaiming_uniform_(parameter, generator=generator)
        else:
            nn.init.zeros_(parameter)
    return network.to(memory_format=torch.channels_last)

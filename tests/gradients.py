"""Writes every recipe's gradients for one step; `test_training.py` runs this in two processes, and calls it in one."""

import sys

import torch

from recipes.train import TASKS, make_task
from recipes.training.data import load_training_data
from recipes.training.ranks import join_ranks
from recipes.training.stepper import Stepper

SMALL = {
    "poseirm": {"preset": "tiny", "irm": 50, "compare": 4},
    "riglift": {"preset": "tiny", "irm": 50, "compare": 4},
    "abstract-pose": {"preset": "tiny"},
    "image-to-abstract": {"preset": "tiny"},
    "keypoints-to-abstract": {"preset": "tiny"},
    "motion": {"width": 16, "layers": 1, "batch": 16},
}


def gradients(motions, **changes):
    found, data = {}, load_training_data(motions)
    with join_ranks("cpu") as ranks:
        for name, kind in TASKS.items():
            task, noise = (
                make_task(kind, {**SMALL[name], "mixed_precision": False, **changes}, data),
                torch.Generator().manual_seed(0),
            )
            for weight in task.model.parameters():  # Layers that start at zero would block most gradients.
                weight.data += 0.02 * torch.randn(weight.shape, generator=noise)
            for layer in task.model.modules():  # Batch normalisation sees only its own process' share.
                if isinstance(layer, torch.nn.BatchNorm2d):
                    layer.requires_grad_(False)
            stepper = Stepper(task, ranks)
            stepper.gradients(next(stepper.batches(range(3, 4))))
            found[name] = torch.cat([weight.grad.ravel() for weight in task.model.parameters() if weight.requires_grad])
        return found, ranks.rank


if __name__ == "__main__":
    found, rank = gradients(sys.argv[1])
    torch.save(found, f"{sys.argv[2]}/{rank}.pt")

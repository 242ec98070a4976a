"""Fine-tunes all of a pretrained network in PyTorch for a given time, and prints its test probabilities as JSON."""

import json
import math
import sys
import time
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from unittest.mock import MagicMock

import numpy as np
import torch
from PIL import Image

BATCH, SIDE = 32, 224
MEAN, DEVIATION = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


class Dinov2(torch.nn.Module):
    num_features = 768

    def __init__(self) -> None:
        from transformers import Dinov2Model

        super().__init__()
        self.inner = Dinov2Model.from_pretrained("facebook/dinov2-small")

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        tokens = self.inner(pictures).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)


def import_timm() -> ModuleType:
    # timm imports torchvision, which it does not need here and which does not load beside PyTorch's CPU build.
    for name in (
        "",
        ".transforms",
        ".transforms.functional",
        ".ops",
        ".ops.misc",
        ".datasets",
        ".models",
        ".models.feature_extraction",
    ):
        sys.modules[f"torchvision{name}"] = MagicMock(__spec__=ModuleSpec(f"torchvision{name}", None))
    sys.modules["torchvision.ops.misc"].FrozenBatchNorm2d = torch.nn.BatchNorm2d
    import timm

    return timm


def efficientnet() -> torch.nn.Module:
    return import_timm().create_model("efficientnet_b0.ra_in1k", pretrained=True, num_classes=0)


def load(paths: list[str], size: tuple[int, int]) -> torch.Tensor:
    return torch.from_numpy(np.stack([np.asarray(Image.open(path).convert("RGB").resize(size)) for path in paths]))


def normalised(pictures: torch.Tensor) -> torch.Tensor:
    return ((pictures / 255 - MEAN) / DEVIATION).permute(0, 3, 1, 2)


def main() -> None:
    torch.manual_seed(0)
    job = json.loads(Path(sys.argv[1]).read_text())
    rows = list(job["train"].values())
    heads = {
        head: sorted({row[head] for row in rows if head in row})
        for head in dict.fromkeys(h for row in rows for h in row)
    }
    labels = torch.tensor(
        [[classes.index(row[head]) if head in row else -1 for head, classes in heads.items()] for row in rows]
    )
    width, height = Image.open(next(iter(job["train"]))).size
    is_code = width > 3 * height and height < 32
    size = (2 * width, 2 * height) if is_code else (168, 168) if job["dinov2"] else (min(SIDE, max(width, height)),) * 2
    pictures, sizes = load(list(job["train"]), size), [len(classes) for classes in heads.values()]

    trunk = (Dinov2() if job["dinov2"] else efficientnet()).to(memory_format=torch.channels_last).train()
    top = torch.nn.Linear(trunk.num_features, sum(sizes))
    rates = (2e-5 if job["dinov2"] else 5e-4), 2e-3
    optimiser = torch.optim.AdamW(
        [{"params": part.parameters()} for part in (trunk, top)], weight_decay=0.01, fused=True
    )
    started = time.perf_counter()  # Loading and predicting are not charged to it.
    while (done := (time.perf_counter() - started) / job["seconds"]) < 1:
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * min(done / 0.05 + 0.01, (1 + math.cos(math.pi * done)) / 2)
        chosen = torch.randint(len(pictures), (BATCH,))
        batch = pictures[chosen].roll(torch.randint(-size[1] // 16, size[1] // 16 + 1, (2,)).tolist(), (1, 2))
        batch = batch.flip(2) if not is_code and torch.rand(()) < 0.5 else batch
        by_head = top(trunk(normalised(batch))).split(sizes, 1)
        loss = sum(
            torch.nn.functional.cross_entropy(logits, labels[chosen, place], ignore_index=-1, label_smoothing=0.1)
            for place, logits in enumerate(by_head)
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    trunk.eval()
    with torch.no_grad():
        logits = torch.cat([top(trunk(normalised(batch))) for batch in load(job["test"], size).split(BATCH)])
    answers = [
        {
            head: dict(zip(heads[head], own.softmax(0).tolist(), strict=True))
            for head, own in zip(heads, row.split(sizes), strict=True)
        }
        for row in logits
    ]
    print(json.dumps(answers))


if __name__ == "__main__":
    main()

"""`compact` in PyTorch: channels-last, fused Adam, batches ready in memory. Prints images a second and weights."""

import sys
import time

import torch
from torch import nn


def stage(channels: int, width: int, pool: bool) -> list[nn.Module]:
    norm = nn.BatchNorm2d(width)
    norm.weight.requires_grad_(not pool)
    return [
        nn.Conv2d(channels, width, 3, padding=int(pool), bias=False),
        *[nn.MaxPool2d(2)] * pool,
        norm,
        nn.ReLU(True),
    ]


class Compact(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stages = *stage(4, 16, True), *stage(16, 32, True), *stage(32, 64, False), *stage(64, 96, False)
        self.trunk = nn.Sequential(*stages, nn.MaxPool2d(3), nn.Flatten())
        self.router = nn.Sequential(nn.Linear(96, 64), nn.ReLU(), nn.Linear(64, 3))
        self.heads = nn.ModuleList([nn.Linear(96, 10), nn.Linear(96, 24), self.router])

    def forward(self, images: torch.Tensor) -> list[torch.Tensor]:
        centred = images.float() / 128 - 1
        grey = centred.mean(3, keepdim=True)
        variance, mean = torch.var_mean(grey, (1, 2), keepdim=True)
        inputs = torch.cat([centred, (grey - mean) * torch.rsqrt(variance + (3 / 128) ** 2)], 3)
        features = self.trunk(inputs.permute(0, 3, 1, 2))
        return [head(features) for head in self.heads]


def main(batch: int, steps: int, mode: str) -> None:
    model = Compact().to(memory_format=torch.channels_last)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer = torch.optim.Adam(trained, 3e-3, fused=True)
    images, labels = torch.randint(256, (20, batch, 28, 28, 3), dtype=torch.uint8), torch.randint(34, (20, batch))
    is_digit = labels < 10
    targets = torch.stack([labels.where(is_digit, -100), (labels - 10).where(~is_digit, -100), (~is_digit).long()], 1)
    forward = torch.compile(model) if mode == "compiled" else model
    for step in range(-30, steps):
        if step == 0:
            started = time.perf_counter()
        pairs = zip(forward(images[step % 20]), targets[step % 20], strict=True)
        loss = sum(nn.functional.cross_entropy(logits, target, label_smoothing=0.05) for logits, target in pairs)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(batch * steps / (time.perf_counter() - started), sum(weight.numel() for weight in trained))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])

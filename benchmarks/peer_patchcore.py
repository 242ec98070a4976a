"""PatchCore on WideResNet-50: stages 2 and 3 at 256x256, and 3,000 kept patches. Prints its scores and time as JSON."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import torch
from peer_timm import DEVIATION, MEAN, import_timm
from PIL import Image
from torch.nn import functional

SIDE, KEPT, PROJECTED = 256, 3000, 128


@torch.inference_mode()
def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    network = import_timm().create_model(
        "wide_resnet50_2.racm_in1k", pretrained=True, features_only=True, out_indices=(2, 3)
    )
    network.eval()

    def patches(path: str) -> torch.Tensor:
        pixels = np.array(Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        picture = ((torch.from_numpy(pixels) / 255 - MEAN) / DEVIATION).permute(2, 0, 1)[None]
        fine, coarse = (functional.avg_pool2d(stage, 3, 1, 1) for stage in network(picture))
        both = torch.cat([fine, functional.interpolate(coarse, fine.shape[2:], mode="bilinear")], 1)
        return both[0].flatten(1).T

    torch.manual_seed(0)
    good = torch.cat([patches(path) for path in job["train"]])
    points = good @ torch.randn(good.shape[1], PROJECTED)
    lengths, nearest, chosen = points.square().sum(1), torch.full((len(points),), torch.inf), [0]
    while len(chosen) < KEPT:
        nearest = torch.minimum(nearest, lengths - 2 * (points @ points[chosen[-1]]) + lengths[chosen[-1]])
        chosen.append(int(nearest.argmax()))
    memory, started = good[chosen], time.perf_counter()
    scores = [float(torch.cdist(patches(path), memory).min(1).values.max()) for path in job["test"]]
    print(json.dumps({"scores": scores, "seconds": (time.perf_counter() - started) / len(scores)}))


if __name__ == "__main__":
    main()

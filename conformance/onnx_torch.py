#!/usr/bin/env python3
"""Export small PyTorch programs as ONNX, load them as CNTK functions, and compare with onnxruntime.

    onnx_torch.py [--seed N] [--dynamo] [WORD ...]      only programs whose name holds a word

It needs torch, and onnxscript for --dynamo, which is PyTorch's newer exporter. The seed draws the
weights, data, sizes and opsets. Each program is exported with fixed sizes and with free ones, which
are then fed other sizes. The function is compared after a trip through CNTK's file format.
"""

import argparse
import collections
import contextlib
import logging
import os
import sys
import tempfile
import warnings

import numpy as np
import onnxruntime
import torch
from torch import nn
from torch.nn import functional as F

import cntk as C


def attention(x):
    heads = x.reshape(x.shape[0], x.shape[1], 2, -1).transpose(1, 2)
    return F.scaled_dot_product_attention(heads, heads, heads, is_causal=True)


def buckets(x):
    """T5's relative positions, which cast log(0) to an integer and select it away."""
    steps = torch.arange(x.shape[1])
    gap = (steps[None] - steps[:, None]).abs()
    far = 2 + (torch.log(gap.float() / 2) / 1.3 * 2).long()
    return torch.where(gap < 2, gap, torch.min(far, torch.full_like(far, 5)))


def rotary(x):
    angles = torch.arange(x.shape[1]).float()[:, None] / 100 ** (torch.arange(4) / 4)
    left, right = x.chunk(2, -1)
    return torch.cat([left * angles.cos() - right * angles.sin(), right * angles.cos()], -1)


def overwritten(x):
    x = x.clone()
    x[:, 1] = -torch.inf
    return x


def resize(**settings):
    return lambda x: F.interpolate(x, **settings)


def programs(random):
    """For each kind of input, modules or functions by name."""
    scale, size = (round(random.uniform(0.3, 2.6), 1) for _ in range(2)), random.integers(1, 23, 2)
    scale, size = tuple(scale), size.tolist()
    window, stride = int(random.integers(2, 5)), int(random.integers(1, 4))
    pool = {"stride": stride, "padding": int(random.integers(window // 2 + 1)), "ceil_mode": True}
    images = {
        "convolution": nn.Sequential(nn.Conv2d(4, 6, 3, 2, 1, groups=2), nn.BatchNorm2d(6)),
        "transposed": nn.ConvTranspose2d(4, 2, 3, 2, 1, output_padding=1),
        "group_norm": nn.Sequential(nn.GroupNorm(2, 4), nn.SiLU()),
        "instance_norm": nn.Sequential(nn.InstanceNorm2d(4, affine=True), nn.PReLU(4)),
        "classifier": nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(4, 3)),
        "max_pool": nn.MaxPool2d(window, **pool),
        "average_pool": nn.AvgPool2d(window, **pool),
        "average_inside": nn.AvgPool2d(window, count_include_pad=False, **pool),
        "nearest_scale": resize(scale_factor=scale),
        "nearest_size": resize(size=size),
        "linear_scale": resize(scale_factor=scale, mode="bilinear"),
        "linear_size": resize(size=size, mode="bilinear"),
        "linear_corners": resize(scale_factor=scale, mode="bilinear", align_corners=True),
        "resize_back": lambda x: F.interpolate(x[:, :, ::2, ::3], x.shape[2:]) + x,
        "shuffle": nn.PixelShuffle(2),
        "reflect": lambda x: F.pad(x, (2, 1, 0, 3), "reflect"),
        "replicate": lambda x: F.pad(x, (2, 1, 0, 3), "replicate"),
        "circular": lambda x: F.pad(x, (2, 1, 1, 3), "circular"),
        "pad_to_multiple": lambda x: F.pad(x, (0, 4 - x.shape[3] % 4, 0, 0)),
        "crop": lambda x: x[:, :, -9:, 1:11:2].flip(3),
        "roll": lambda x: x.roll(2, 3),
        "patches": lambda x: x.flatten(2).transpose(1, 2).mean(1),
    }
    sequences = {
        "encoder": nn.TransformerEncoderLayer(8, 2, 16, activation="gelu", batch_first=True),
        "lstm": nn.LSTM(8, 3, 2, bidirectional=True, batch_first=True),
        "gru": nn.GRU(8, 3, batch_first=True),
        "attention": attention,
        "buckets": buckets,
        "rotary": rotary,
        "overwritten": overwritten,
        "rms_norm": lambda x: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6),
        "masked_softmax": lambda x: x.masked_fill(x < 0.5, -torch.inf).softmax(1),
        "log_softmax": lambda x: x.masked_fill(x < -1, -torch.inf).log_softmax(-1),
        "poles": lambda x: (x.relu().log(), x.sqrt(), 1 / x.relu(), x / x.round(), x.relu() ** -1),
        "extremes": lambda x: (torch.max(x.log(), x), x.sqrt().clamp(0.5, 1), x.log().nan_to_num()),
        "remainders": lambda x: (torch.fmod(x * 1e4, 0.7), (x * 41).round() // 41, x.erf()),
        "statistics": lambda x: (x.std(1), x.logsumexp(1), F.normalize(x, dim=2), x.cumsum(1)),
        "ranking": lambda x: (*x.topk(3, 1), x.argmin(1), x.gather(1, x.argmax(1, keepdim=True))),
        "scatter": lambda x: x.scatter(2, x.argmax(2, keepdim=True), -torch.inf),
        "activations": lambda x: (F.mish(x), F.hardswish(x), F.celu(x, 2), F.softplus(x * 60)),
        "triangle": lambda x: (x @ x.transpose(1, 2)).tril(-1),
        "last_step": lambda x: x[:, -1].expand(3, -1, -1).repeat(1, 2, 1),
    }
    integers = {
        "hashed": nn.Sequential(Program(lambda x: x % 50), nn.Embedding(50, 4)),
        "arithmetic": lambda x: (x * 31 + 7, x // -7, torch.div(x, 7, rounding_mode="trunc"), -x),
        "comparisons": lambda x: (x == x + 1, x.max(1)[0], x.argmax(1), x.clamp(min=2**24 + 1)),
        "sums": lambda x: (x.sum(1), (x > 0).long().cumsum(1), x.float().mean()),
        "narrowed": lambda x: (x.int(), x.to(torch.uint8), x.bool()),
        "one_hot": lambda x: F.one_hot(x % 5, 5),
    }
    return {"images": images, "sequences": sequences, "integers": integers}


class Program(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def sample(kind, random):
    """Data, and its axes that may vary."""
    batch, (first, second) = random.integers(2, 4), random.integers(6, 15, 2)
    if kind == "integers":
        return random.integers(-(2**40), 2**40, (batch, first)), (0, 1)
    shape = (batch, 4, first, second) if kind == "images" else (batch, first, 8)
    return random.normal(size=shape).astype("f4"), (0, 2, 3) if kind == "images" else (0, 1)


def exported(function, data, free, opset, path):
    """Whether PyTorch could write the file. An opset of None picks the newer exporter."""
    if opset is None:
        sizes = {"dynamic_shapes": [dict.fromkeys(free, torch.export.Dim.AUTO)]} if free else {}
    else:
        sizes = {"dynamic_axes": {"x": {axis: f"axis{axis}" for axis in free}}}
    settings = {"input_names": ["x"], "opset_version": opset, "dynamo": opset is None, **sizes}
    with contextlib.suppress(Exception):
        program = Program(function).eval()
        torch.onnx.export(program, (torch.tensor(data),), path, verbose=False, **settings)
        return True
    return False


def outcome(path, feeds):
    try:
        session = onnxruntime.InferenceSession(path)
        wanted = [session.run(None, {x.name: data for x in session.get_inputs()}) for data in feeds]
    except Exception:
        return "not run by onnxruntime"
    try:
        C.load_model(path, format=C.ModelFormat.ONNX).save(path + ".model")
    except NotImplementedError as error:
        print("   ", str(error).partition(": ")[2].partition(". Run")[0])
        return "refused"
    function = C.load_model(path + ".model")
    for data, results in zip(feeds, wanted):
        values = function.forward(dict.fromkeys(function.arguments, data))[1]
        for output, want in zip(function.outputs, results, strict=True):
            assert values[output].shape == want.shape, (values[output].shape, want.shape)
            tolerances = (1e-4, 2e-5) if want.dtype.kind == "f" else (0, 0)
            np.testing.assert_allclose(values[output], want, *tolerances, err_msg=output.name)
    return "right"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dynamo", action="store_true")
    options, counts = parser.parse_args(), collections.Counter()
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    onnxruntime.set_default_logger_severity(4)
    torch.manual_seed(options.seed)
    for kind, named in programs(np.random.default_rng(options.seed)).items():
        for name in (x for x in named if any(word in x for word in options.words)):
            for varying in (False, True):
                random = np.random.default_rng([options.seed, varying, *name.encode()])
                (data, free), (other, _) = sample(kind, random), sample(kind, random)
                opset = None if options.dynamo else int(random.choice([11, 14, 17, 18, 20]))
                with tempfile.TemporaryDirectory() as folder:
                    path = os.path.join(folder, "model.onnx")
                    try:
                        done = exported(named[name], data, free * varying, opset, path)
                        result = outcome(path, [data, other][: 1 + varying]) if done else "no file"
                    except Exception as error:
                        result = "wrong"
                        print("   ", type(error).__name__, " ".join(str(error).split())[:400])
                counts[result] += 1
                if result != "right":
                    print(f"{name}, {'free' if varying else 'fixed'}, opset {opset}: {result}")
    print(dict(counts))
    return 1 if counts["wrong"] or not counts["right"] else 0


if __name__ == "__main__":
    sys.exit(main())

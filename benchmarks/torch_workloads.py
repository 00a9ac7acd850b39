"""The programs of workloads.py, written for eager PyTorch.

    python torch_workloads.py NAME

The data, sizes, learners and JSON line are the same. Initial weights are drawn separately.
"""

import itertools

import numpy as np
import torch
import torch._dynamo  # torch.optim loads this late, and imports stay out of the timing
import torch.nn.functional as F
import workloads as W
from torch import nn

PERCEPTRONS = {"tiny_step": [4, 64, 64, 2], "tiny_eval": [4, 64, 64, 2], "mlp": [784, 512, 512, 10]}
LEARNERS = {
    "tiny_step": ("adam", 0.001),
    "mlp": ("momentum", 0.001),
    "convnet": ("momentum", 0.01),
    "resnet20": ("momentum", 0.01),
    "lstm_tagger": ("sgd", 0.5),
    "custom_rnn": ("sgd", 0.1),
    "big_embedding": ("sgd", 0.5),
    "transformer": ("adam", 0.001),
    "unet": ("adam", 0.001),
    "language_model": ("sgd", 1.0),
    "capsule": ("adam", 0.001),
}
BLOCKS = [(16, 16, 1)] * 3 + [(16, 32, 2)] + [(32, 32, 1)] * 2 + [(32, 64, 2)] + [(64, 64, 1)] * 2


def padded(rows, length):
    """Time-major (length, batch) ids, filled with -1."""
    out = np.full((length, len(rows)), -1, np.int64)
    for i, row in enumerate(rows):
        out[: len(row), i] = row
    return out


def build(name):
    def conv_bn(size, fan_in, fan_out, stride):
        return nn.Sequential(
            nn.Conv2d(fan_in, fan_out, size, stride, size // 2, bias=False), nn.BatchNorm2d(fan_out)
        )

    class Block(nn.Module):
        def __init__(self, fan_in, fan_out, stride):
            super().__init__()
            self.branch = nn.Sequential(
                conv_bn(3, fan_in, fan_out, stride), nn.ReLU(True), conv_bn(3, fan_out, fan_out, 1)
            )
            self.skip = conv_bn(1, fan_in, fan_out, 2) if stride == 2 else nn.Identity()

        def forward(self, x):
            return F.relu(self.branch(x) + self.skip(x))

    class Tagger(nn.Module):
        # Two padded LSTMs: on CPU, packed sequences miss the fused kernel and run slower.
        def __init__(self):
            super().__init__()
            self.embed = nn.Embedding(W.TAGGER_VOCAB, 150, sparse=True)
            self.ahead, self.behind = nn.LSTM(150, 128), nn.LSTM(150, 128)
            self.out = nn.Linear(256, W.TAGGER_TAGS)

        def forward(self, ids):
            live, t = ids >= 0, torch.arange(len(ids))[:, None]
            flip = (torch.where(live, live.sum(0) - 1 - t, t), torch.arange(ids.shape[1]))
            e = self.embed(ids.clamp(min=0))
            return self.out(torch.cat([self.ahead(e)[0], self.behind(e[flip])[0][flip]], -1))

    class Gated(nn.Module):
        def __init__(self):
            super().__init__()
            self.xg, self.xf, self.out = nn.Linear(32, 64), nn.Linear(32, 64), nn.Linear(64, 10)
            self.hg, self.hf = nn.Linear(64, 64, bias=False), nn.Linear(64, 64, bias=False)

        def forward(self, x):
            h = torch.zeros(len(x), 64)
            for xg, xf in zip(self.xg(x).unbind(1), self.xf(x).unbind(1)):
                gate = torch.sigmoid(xg + self.hg(h))
                h = torch.lerp(h, torch.tanh(xf + self.hf(gate * h)), gate)
            return self.out(h)

    class Encoder(nn.Module):
        def __init__(self):
            super().__init__()
            layer = nn.TransformerEncoderLayer(128, 4, 512, 0.1, batch_first=True)
            self.layers, self.out = nn.TransformerEncoder(layer, 2), nn.Linear(128, 10)

        def forward(self, x):
            return self.out(self.layers(x).mean(1))

    def twice(fan_in, fan_out):
        first, second = (nn.Conv2d(n, fan_out, 3, padding=1) for n in (fan_in, fan_out))
        return nn.Sequential(first, nn.ReLU(True), second, nn.ReLU(True))

    class UNet(nn.Module):
        def __init__(self):
            super().__init__()
            self.down = nn.ModuleList([twice(1, 16), twice(16, 32)])
            self.bottom, self.out = twice(32, 64), nn.Conv2d(16, 1, 1)
            self.grow = nn.ModuleList(nn.ConvTranspose2d(2 * n, n, 2, 2) for n in (32, 16))
            self.up = nn.ModuleList(twice(2 * n, n) for n in (32, 16))

        def forward(self, h):
            skips = []
            for block in self.down:
                skips.append(block(h))
                h = F.max_pool2d(skips[-1], 2)
            h = self.bottom(h)
            for grow, block in zip(self.grow, self.up):
                h = block(torch.cat([skips.pop(), grow(h)], 1))
            return self.out(h)

    class LanguageModel(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.drop = nn.Embedding(W.LANGUAGE_VOCAB, 200), nn.Dropout(0.2)
            self.lstm = nn.LSTM(200, 200, 2, batch_first=True, dropout=0.2)
            self.out = nn.Linear(200, W.LANGUAGE_VOCAB)

        def forward(self, ids):
            return self.out(self.drop(self.lstm(self.drop(self.embed(ids)))[0]))

    class Capsules(nn.Module):
        def __init__(self):
            super().__init__()
            self.w = nn.Parameter(0.01 * torch.randn(1152, 10, 16, 8))

        def forward(self, x):
            def squash(s):
                norm = s.square().sum(-1, keepdim=True)
                return s * (norm / (1 + norm) / (norm + 1e-9).sqrt())

            votes = torch.einsum("ijkl,bil->bijk", self.w, x)
            frozen, logits = votes.detach(), torch.zeros(1, 1152, 10, 1)
            for _ in range(2):
                v = squash((logits.softmax(2) * frozen).sum(1, keepdim=True))
                logits = logits + (frozen * v).sum(3, keepdim=True)
            return (squash((logits.softmax(2) * votes).sum(1)).square().sum(2) + 1e-9).sqrt()

    torch.manual_seed(0)
    if name in PERCEPTRONS:
        sizes = PERCEPTRONS[name]
        layers = [m for a, b in itertools.pairwise(sizes) for m in (nn.Linear(a, b), nn.ReLU())]
        model = nn.Sequential(*layers[:-1])
    elif name == "convnet":
        layers = [
            m
            for a, b in [(3, 32), (32, 32), (32, 64)]
            for m in (nn.Conv2d(a, b, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(3, 2))
        ]
        model = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(576, 64), nn.ReLU(), nn.Linear(64, 10)
        )
    elif name.startswith("resnet20"):
        model = nn.Sequential(
            conv_bn(3, 3, 16, 1),
            nn.ReLU(True),
            *[Block(*b) for b in BLOCKS],
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
            nn.Linear(64, 10),
        )
    elif name == "big_embedding":
        model = nn.Sequential(nn.Embedding(W.BIG_VOCAB, 128, sparse=True), nn.Linear(128, 10))
    else:
        model = {
            "lstm_tagger": Tagger,
            "custom_rnn": Gated,
            "transformer": Encoder,
            "unet": UNet,
            "language_model": LanguageModel,
            "capsule": Capsules,
        }[name]()
    model = model.to(memory_format=torch.channels_last) if name != "capsule" else model

    def tensor(a):
        t = torch.from_numpy(padded(a, max(map(len, a))) if name == "lstm_tagger" else a)
        return t.contiguous(memory_format=torch.channels_last) if t.dim() == 4 else t

    def loss(x, y):
        z = model(x)
        if name == "unet":
            return F.binary_cross_entropy_with_logits(z, y)
        if name != "capsule":
            return F.cross_entropy(z.flatten(0, -2), y.flatten(), ignore_index=-1)
        y = F.one_hot(y, 10)
        return (y * F.relu(0.9 - z) ** 2 + 0.5 * (1 - y) * F.relu(z - 0.1) ** 2).sum(1).mean()

    if name not in LEARNERS:
        run = model.eval()
        return torch.inference_mode()(lambda x, y: float(run(tensor(x)).numpy().mean()))

    kind, rate = LEARNERS[name]
    if kind == "adam":
        optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
    else:
        optimizer = torch.optim.SGD(
            model.parameters(), rate, 0.9 * (kind == "momentum"), fused=kind == "momentum"
        )

    def step(x, y):
        optimizer.zero_grad()
        value = loss(tensor(x), tensor(y))
        value.backward()
        optimizer.step()
        return value.item()

    return step


if __name__ == "__main__":
    args = W.argument_parser(__doc__).parse_args()
    W.measure(args, lambda: build(args.name), W.DATA[args.name]())

"""What written models need beyond PyTorch. This file is never imported: it is copied from.

Each definition goes, as it stands, into the models that use it. Keep its lines under 89 columns.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn


def embed(embedding, x):
    """Take word numbers, or one-hot vectors in a dense or sparse tensor."""
    if not x.is_floating_point():
        return embedding(x)
    if x.layout == torch.strided:
        return x @ embedding.weight
    x = x.to_sparse_coo().coalesce()
    *places, words = x.indices()
    rows = embedding(words) * x.values()[:, None]
    empty = rows.new_zeros(*x.shape[:-1], rows.shape[1])
    return empty.index_put(tuple(places), rows, accumulate=True)


def embed_in(table, x):
    """Take word numbers, or one-hot vectors in a dense or sparse tensor."""
    return x.to_dense() @ table if x.is_floating_point() else F.embedding(x, table)


def dense(x, size, dtype=torch.float32):
    """Take word numbers, or one-hot vectors in a dense or sparse tensor."""
    return x.to_dense() if x.is_floating_point() else F.one_hot(x, size).to(dtype)


def full_lengths(x):
    """The lengths of sequences that have no padding."""
    return torch.full((len(x),), x.shape[1], device=x.device)


def length_mask(x, lengths):
    """Which (batch, time) positions hold data. Without lengths, all do."""
    steps = torch.arange(x.shape[1], device=x.device).expand(len(x), -1)
    return steps < (x.shape[1] if lengths is None else lengths[:, None])


def padded(rows, mask):
    """Undo `x[mask]`, with zeros for the padding."""
    return rows.new_zeros(*mask.shape, *rows.shape[1:]).index_put((mask,), rows)


def reverse(x, lengths):
    """Turn each sequence around, and leave its padding at the end."""
    if lengths is None:
        return x.flip(1)
    steps = torch.arange(x.shape[1], device=x.device)
    places = torch.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
    return x[torch.arange(len(x), device=x.device)[:, None], places]


def last_step(x, lengths):
    """The last step of each sequence before its padding."""
    if lengths is None:
        return x[:, -1]
    return x[torch.arange(len(x), device=x.device), lengths - 1]


def shift(x, offset, dim=1):
    """Move to later steps, or to earlier ones, and fill up with zeros."""
    widths = [0, 0] * (x.dim() - 1 - dim) + [max(offset, 0), max(-offset, 0)]
    return F.pad(x, widths).narrow(dim, max(-offset, 0), x.shape[dim])


def past_value(x, steps=1, initial=0):
    """What each sequence held `steps` earlier."""
    edge = x.new_full((len(x), steps, *x.shape[2:]), initial)
    return torch.cat([edge, x], dim=1)[:, :-steps]


def future_value(x, lengths, steps=1, initial=0):
    """What each sequence holds `steps` later."""
    ends = x.shape[1] if lengths is None else lengths[:, None]
    beyond = torch.arange(x.shape[1], device=x.device)[None] + steps >= ends
    beyond = beyond.reshape(beyond.shape + (1,) * (x.dim() - 2))
    return x.roll(-steps, dims=1).masked_fill(beyond, initial)


def take_steps(x, steps):
    """The steps that each row of `steps` names. One outside the tensor gives zero."""
    x = F.pad(x, [0, 0] * (x.dim() - 2) + [0, 1])
    steps = torch.where((steps < 0) | (steps >= x.shape[1]), -1, steps)
    rows = torch.arange(len(x), device=x.device)
    return x[rows[:, None] if steps.dim() == 2 else rows, steps]


def put_steps(x, steps, length):
    """Add each step at its place in new sequences. One outside them is dropped."""
    steps = torch.where((steps < 0) | (steps >= length), length, steps)
    rows = torch.arange(len(x), device=x.device)[:, None]
    empty = x.new_zeros(len(x), length + 1, *x.shape[2:])
    return empty.index_put((rows, steps), x, accumulate=True)[:, :-1]


def take(table, indices):
    """Rows of a table. An index outside it gives zero."""
    indices = torch.where(indices < 0, indices + len(table), indices)
    indices = torch.where((indices < 0) | (indices >= len(table)), -1, indices)
    return torch.cat([table, table.new_zeros(1, *table.shape[1:])])[indices]


def take_along(x, indices, dim):
    """As `torch.take_along_dim`, but an index outside the tensor gives zero."""
    size = x.shape[dim]
    inside = (indices >= -size) & (indices < size)
    return torch.where(inside, x.take_along_dim(indices % size, dim), 0)


def add_along(values, indices, size, dim):
    """Add up the values at their indices. Those outside `size` are dropped."""
    inside = (indices >= -size) & (indices < size)
    empty = values.new_zeros(*values.shape[:dim], size, *values.shape[dim + 1 :])
    return empty.scatter_add(dim, indices % size, torch.where(inside, values, 0))


def put_rows(table, indices, rows, add):
    """Replace rows of a table, or add to them. Those outside it are dropped."""
    indices = torch.where(indices < 0, indices + len(table), indices)
    indices = torch.where((indices < 0) | (indices >= len(table)), -1, indices)
    table = torch.cat([table, table.new_zeros(1, *table.shape[1:])])
    return table.index_put((indices,), rows, accumulate=add)[:-1]


def top_k(x, k):
    """As `torch.topk`, but the first of equal values comes first."""
    values, indices = x.sort(dim=-1, descending=True, stable=True)
    return values[..., :k], indices[..., :k]


def run_to_lengths(lstm, x, lengths=None, state=None):
    """Every output of an LSTM, and both its states at each sequence's own end."""
    if lengths is None:
        outputs, (h, c) = lstm(x, state)
        return outputs, h[0], c[0]
    packed = nn.utils.rnn.pack_padded_sequence(x, lengths.cpu(), True, False)
    packed, (h, c) = lstm(packed, state)
    outputs, _ = nn.utils.rnn.pad_packed_sequence(packed, True, 0, x.shape[1])
    return outputs, h[0], c[0]


class ResetFirstGRU(nn.GRU):
    """CNTK's GRU resets the state before its product, and PyTorch's resets after."""

    def forward(self, x, h=None):
        size = self.hidden_size
        h = x.new_zeros(len(x), size) if h is None else h[0]
        to_gates, to_candidate = self.weight_hh_l0.split(2 * size)
        bias = self.bias_ih_l0 + self.bias_hh_l0
        outputs = []
        for step in F.linear(x, self.weight_ih_l0, bias).unbind(1):
            gates, candidate = step.split(2 * size, dim=1)
            reset, keep = torch.sigmoid(gates + F.linear(h, to_gates)).chunk(2, dim=1)
            candidate = torch.tanh(candidate + F.linear(reset * h, to_candidate))
            h = torch.lerp(candidate, h, keep)
            outputs.append(h)
        return torch.stack(outputs, dim=1), h[None]


class Stabilizer(nn.Module):
    """Scales by one learned, positive number."""

    def __init__(self, steepness=4):
        super().__init__()
        self.steepness = steepness
        start = math.log(math.expm1(steepness)) / steepness
        self.alpha = nn.Parameter(torch.tensor(start))

    def forward(self, x):
        return F.softplus(self.alpha, self.steepness) * x


class BatchNorm2d(nn.BatchNorm2d):
    """CNTK's running statistics fade by the sample, and PyTorch's by the batch."""

    def __init__(self, features, time_constant=5000, eps=1e-5):
        super().__init__(features, eps)
        self.time_constant = time_constant

    def forward(self, x):
        first = self.training and not self.num_batches_tracked
        self.momentum = 1 if first else -math.expm1(-len(x) / self.time_constant)
        return super().forward(x)


class AveragingBatchNorm2d(nn.BatchNorm2d):
    """CNTK's running statistics weigh all samples alike, and PyTorch's all batches."""

    def __init__(self, features, eps=1e-5):
        super().__init__(features, eps)
        self.register_buffer("samples", torch.tensor(0))

    def forward(self, x):
        if self.training:
            self.samples += len(x)
            self.momentum = len(x) / self.samples.item()
        return super().forward(x)


class FixedBatchNorm2d(nn.BatchNorm2d):
    """The original uses these statistics in training too."""

    def forward(self, x):
        mean, variance = self.running_mean, self.running_var
        return F.batch_norm(x, mean, variance, self.weight, self.bias, eps=self.eps)


class BiasedBatchNorm2d(nn.BatchNorm2d):
    """ngraph keeps the running variance without PyTorch's correction for bias."""

    def forward(self, x):
        if not self.training:
            return super().forward(x)
        with torch.no_grad():
            variance, mean = torch.var_mean(x, [0, *range(2, x.dim())], correction=0)
            self.running_mean.lerp_(mean, self.momentum)
            self.running_var.lerp_(variance, self.momentum)
        return F.batch_norm(x, None, None, self.weight, self.bias, True, eps=self.eps)


class InverseStdBatchNorm(nn.Module):
    """NeuPy keeps a running mean of 1 / std, where PyTorch keeps the variance."""

    def __init__(self, features, momentum=0.1, eps=1e-5):
        super().__init__()
        self.momentum, self.eps = momentum, eps
        self.weight = nn.Parameter(torch.ones(features))
        self.bias = nn.Parameter(torch.zeros(features))
        self.register_buffer("running_mean", torch.zeros(features))
        self.register_buffer("running_inv_std", torch.ones(features))

    def forward(self, x):
        if not self.training:
            centred = x.movedim(1, -1) - self.running_mean
            y = centred * (self.running_inv_std * self.weight) + self.bias
            return y.movedim(-1, 1)
        with torch.no_grad():
            variance, mean = torch.var_mean(x, [0, *range(2, x.dim())], correction=0)
            self.running_mean.lerp_(mean, self.momentum)
            self.running_inv_std.lerp_((variance + self.eps).rsqrt(), self.momentum)
        return F.batch_norm(x, None, None, self.weight, self.bias, True, eps=self.eps)


def ctc_loss(scores, labels, starts, lengths, blank):
    """CNTK gives each frame a label, and marks where one starts. Time comes first."""
    live = torch.arange(len(scores), device=scores.device)[:, None] < lengths
    starts = (starts & live).T
    scores, targets = F.log_softmax(scores, dim=2), labels.T[starts]
    return F.ctc_loss(scores, targets, lengths, starts.sum(1), blank, reduction="none")


def divide(a, b):
    """In CNTK, dividing by zero gives zero."""
    return torch.where(b == 0, 0, a / torch.where(b == 0, 1, b))


def floored_log(x):
    """In CNTK, no logarithm is under -85.1."""
    return torch.where(x < 1e-37, -85.1, torch.where(x <= 0, 1, x).log())


def floored_sqrt(x):
    """In CNTK, the root of a negative number is zero."""
    return x.relu().sqrt()


def power_or_zero(base, exponent):
    """In CNTK, zero to any power but zero is zero."""
    zero = (base == 0) & (exponent != 0)
    return torch.where(zero, 0, torch.where(zero, 1, base) ** exponent)


def straight_through_sign(x):
    """1 or -1, with the gradient of a clamp."""
    clamped = x.clamp(-1, 1)
    return torch.where(x > 0, 1, -1) + (clamped - clamped.detach())


def clip_gradient(x, limit):
    """The value itself, with each element of its gradient kept within `limit`."""
    x = x.clone()
    if x.requires_grad:
        x.register_hook(lambda gradient: gradient.clamp(-limit, limit))
    return x


def pad_same(x, spans, strides, centred, value=0):
    """Pad for ceil(size / stride) windows. PyTorch does that only for a stride of 1."""
    widths = []
    for size, span, stride in zip(x.shape[2:], spans, strides, strict=True):
        spare = (size - 1) % stride
        total = span - 1 - spare if centred else max(span - 1 - spare, 0)
        low = (span - 1) // 2 - spare // 2 if centred else total // 2
        widths = [low, total - low, *widths]
    return F.pad(x, widths, value=value)


def mirror_pad(x, dim, low, high, repeat_edge):
    """Mirror at the ends of any axis, with or without repeating the edge."""
    size = x.shape[dim]
    period = max(2 * size - (0 if repeat_edge else 2), 1)
    places = torch.arange(-low, size + high, device=x.device) % period
    return x.index_select(dim, places.minimum(period - repeat_edge - places))


def max_unpool(values, x, window, stride, padding):
    """Put each value where its window of `x` has its maximum."""
    pool = getattr(F, f"max_pool{x.dim() - 2}d")
    unpool = getattr(F, f"max_unpool{x.dim() - 2}d")
    _, places = pool(x, window, stride, padding, return_indices=True)
    return unpool(values, places, window, stride, padding, x.shape[2:])


def roi_pool(images, boxes, rows, columns, scale):
    """Pool boxes (batch, box, [x1, y1, x2, y2]) to (batch, box, channel, *grid)."""
    pooled = []
    rounded = (boxes * scale + 0.5).floor().long().tolist()
    for image, corners in zip(images, rounded, strict=True):
        for x1, y1, x2, y2 in corners:
            # What lies outside the image never wins, and a cell without a winner is 0.
            height, width = image.shape[1:]
            x2, y2 = max(x1, x2), max(y1, y2)
            margins = [max(n, 0) for n in (-x1, x2 + 1 - width, -y1, y2 + 1 - height)]
            wide = F.pad(image, margins, value=-math.inf)
            box = wide[:, max(y1, 0) :, max(x1, 0) :][:, : y2 - y1 + 1, : x2 - x1 + 1]
            cells = F.adaptive_max_pool2d(box, (rows, columns))
            pooled.append(torch.where(cells == -math.inf, 0, cells))
    return torch.stack(pooled).unflatten(0, boxes.shape[:2])

"""What `train.py` needs beyond PyTorch. This file is never imported: it is copied from.

Each definition goes, as it stands, into the files that use it. Keep its lines under 89 columns.
"""

import math

import torch
import torch.nn.functional as F
from safetensors.torch import load_file

STATE = "optimizer.safetensors"


def cross_entropy(scores, labels):
    """The sum. Labels are class numbers, or vectors that need not add up to 1."""
    if not labels.is_floating_point():
        return F.cross_entropy(scores, labels, reduction="sum")
    return scores.logsumexp(1).sum() - (scores * labels.to_dense()).sum()


def sequence_cross_entropy(scores, labels, lengths=None):
    """The sum over the steps that are not padding."""
    labels = labels.to_dense()
    if lengths is not None:
        live = torch.arange(scores.shape[1], device=scores.device) < lengths[:, None]
        if labels.is_floating_point():
            return cross_entropy(scores[live], labels[live])
        labels = torch.where(live, labels, -100)  # which PyTorch ignores
    return cross_entropy(scores.flatten(0, 1), labels.flatten(0, 1))


def count_steps(x, lengths=None):
    """CNTK counts each step of a sequence as a sample."""
    return x.shape[0] * x.shape[1] if lengths is None else int(lengths.sum())


def scheduled(schedule, position):
    """The value of the first (end, value) pair whose end lies ahead."""
    return next(value for end, value in schedule if position < end)


def saved(part):
    """The tensors that were stored for this attribute of the trainer."""
    entries = ((*key.split("/"), value) for key, value in load_file(STATE).items())
    return {name: value for owner, name, value in entries if owner == part}


def restore(optimizer, model, tensors):
    """Give the optimizer its running averages, each named `<weight>.<slot>`."""
    for key, value in tensors.items():
        name, _, slot = key.rpartition(".")
        weight = model.get_parameter(name)
        if slot != "step":  # in the weight's memory format, as fused steps need
            value = torch.empty_like(weight).copy_(value)
        optimizer.state[weight][slot] = value.to(weight.device)


@torch.no_grad()
def add_noise(weights, deviation):
    for weight in weights:
        weight.add_(torch.randn_like(weight), alpha=deviation)


@torch.no_grad()
def shrink(weights, amount):
    """CNTK's L1 penalty moves each weight towards zero, and stops there."""
    for weight in weights:
        weight.copy_(F.softshrink(weight, amount))


def gradients(optimizer, group, *slots):
    """Each weight of a group, its gradient with the L2 penalty's, and its state."""
    for weight in group["params"]:
        if weight.grad is not None:
            state = optimizer.state[weight]
            state.update({x: torch.zeros_like(weight) for x in slots if x not in state})
            gradient = weight.grad.add(weight, alpha=group["weight_decay"])
            yield weight, gradient, *(state[x] for x in slots)


class Momentum(torch.optim.Optimizer):
    """CNTK keeps the rate inside the velocity, so a new rate takes hold gradually.

    In a `sparse` group, only the rows with a gradient move, and the rate comes last.
    """

    def __init__(
        self,
        params,
        lr=0.01,
        momentum=0.9,
        weight_decay=0,
        unit_gain=True,
        nesterov=False,
    ):
        settings = {"lr": lr, "momentum": momentum, "weight_decay": weight_decay}
        settings |= {"unit_gain": unit_gain, "nesterov": nesterov}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            rate, beta = group["lr"], group["momentum"]
            gain = 1 - beta if group["unit_gain"] else 1
            for weight, gradient, velocity in gradients(self, group, "velocity"):
                if group.get("sparse"):
                    rows = gradient.reshape(len(weight), -1).any(1)
                    velocity[rows] = beta * velocity[rows] + gain * gradient[rows]
                    weight[rows] -= rate * velocity[rows]
                else:
                    push = gain * rate * gradient
                    velocity.mul_(beta).add_(push)
                    weight -= beta * velocity + push if group["nesterov"] else velocity


class Adam(torch.optim.Optimizer):
    """CNTK's can do without unit gain, and adds `eps` elsewhere than PyTorch's."""

    def __init__(
        self,
        params,
        lr=0.001,
        betas=(0.9, 0.999),
        eps=1e-8,
        weight_decay=0,
        unit_gain=True,
        adamax=False,
        steps=0,
    ):
        settings = {"lr": lr, "betas": betas, "eps": eps, "weight_decay": weight_decay}
        settings |= {"unit_gain": unit_gain, "adamax": adamax, "steps": steps}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            group["steps"] += 1
            (beta1, beta2), steps = group["betas"], group["steps"]
            gain = 1 - beta1 if group["unit_gain"] else 1
            rate = group["lr"] / (1 - beta1**steps)
            if not group["adamax"]:
                rate *= math.sqrt(1 - beta2**steps)
            for weight, gradient, size, mean in gradients(self, group, "size", "mean"):
                mean.mul_(beta1).add_(gradient, alpha=gain)
                if group["adamax"]:
                    scale = size.mul_(beta2).clamp_(min=gradient.abs())
                else:
                    scale = size.lerp_(gradient**2, 1 - beta2).sqrt()
                weight -= rate * mean / (scale + group["eps"])


class FSAdagrad(torch.optim.Optimizer):
    """Scales each gradient to the root of the usual batch size, then averages."""

    def __init__(
        self,
        params,
        lr=0.01,
        betas=(0.9, 0.999),
        weight_decay=0,
        unit_gain=True,
        samples=1,
        mean_samples=0,
    ):
        settings = {"lr": lr, "betas": betas, "weight_decay": weight_decay}
        settings |= {"unit_gain": unit_gain, "samples": samples}
        settings |= {"mean_samples": mean_samples}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            beta1, beta2 = group["betas"]
            gain = 1 - beta1 if group["unit_gain"] else 1
            change = group["samples"] - group["mean_samples"]
            group["mean_samples"] += (1 - beta2) * change
            target = math.sqrt(group["mean_samples"])
            for weight, gradient, size, mean in gradients(self, group, "size", "mean"):
                size.lerp_(gradient**2, 1 - beta2)
                factor = torch.where(size == 0, 1, target * size.rsqrt()).clamp(max=10)
                mean.mul_(beta1).add_(gradient * factor, alpha=gain)
                weight -= group["lr"] * mean


class Adagrad(torch.optim.Optimizer):
    """CNTK divides the step sizes of each weight by their mean.

    In a `sparse` group, that is the mean over the rows with a gradient.
    """

    def __init__(self, params, lr=0.01, weight_decay=0):
        settings = {"lr": lr, "weight_decay": weight_decay}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            for weight, gradient, squares in gradients(self, group, "sum"):
                counted = sizes = (squares.add_(gradient**2) + 1e-16).rsqrt()
                if group.get("sparse") and gradient.any():
                    counted = sizes[gradient.reshape(len(weight), -1).any(1)]
                weight -= group["lr"] * gradient * sizes / counted.mean()


class RMSProp(torch.optim.Optimizer):
    """CNTK's also has a step for each element, which grows while the sign holds.

    If `relative`, the step sizes of each weight are divided by their mean.
    """

    def __init__(
        self,
        params,
        gamma,
        factors,
        limits,
        lr=0.01,
        weight_decay=0,
        relative=True,
        started=False,
    ):
        settings = {"gamma": gamma, "factors": factors, "limits": limits, "lr": lr}
        settings |= {"weight_decay": weight_decay, "relative": relative}
        settings |= {"started": started}
        super().__init__(params, settings)

    @torch.no_grad()
    def step(self):
        for group in self.param_groups:
            (growth, decay), (least, most) = group["factors"], group["limits"]
            found = gradients(self, group, "squares", "signs", "steps")
            for weight, gradient, squares, signs, steps in found:
                if not group["started"]:
                    squares.copy_(gradient**2)
                    steps.fill_(0.02)
                squares.lerp_(gradient**2, 1 - group["gamma"])
                longer = (steps * growth).clamp(max=most)
                shorter = (steps * decay).clamp(min=least)
                steps.copy_(torch.where(signs * gradient.sign() > 0, longer, shorter))
                signs.copy_(gradient.sign())
                sizes = steps * (squares + 1e-6).rsqrt()
                if group["relative"]:
                    sizes /= sizes.mean()
                weight -= group["lr"] * gradient * sizes
            group["started"] = True

"""VGG (Simonyan and Zisserman, 2014)."""

from typing import Any

from neupy import layers


def _vgg(depths: tuple[int, ...]) -> layers.LayerGraph:
    parts: list[Any] = [layers.Input((224, 224, 3))]
    for stage, (depth, filters) in enumerate(zip(depths, (64, 128, 256, 512, 512)), 1):
        for index in range(1, depth + 1):
            name = f"conv{stage}_{index}"
            parts += [layers.Convolution((3, 3, filters), "same", name=name), layers.Relu()]
        parts.append(layers.MaxPooling((2, 2)))
    parts.append(layers.Reshape())
    for name in ("dense_1", "dense_2"):
        parts += [layers.Linear(4096, name=name), layers.Relu(), layers.Dropout(0.5)]
    return layers.join(*parts, layers.Linear(1000, name="dense_3"), layers.Softmax())


def vgg16() -> layers.LayerGraph:
    return _vgg((2, 2, 3, 3, 3))


def vgg19() -> layers.LayerGraph:
    return _vgg((2, 2, 4, 4, 4))

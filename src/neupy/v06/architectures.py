"""Well-known networks, with the layer names that 0.6's pretrained weights use."""

from typing import Any

from neupy.v06 import layers
from neupy.v06.layers import Convolution, Dropout, MaxPooling, Relu, join
from neupy.v06.layers.connections import extract_connection

__all__ = ["alexnet", "mixture_of_experts", "resnet50", "squeezenet", "vgg16", "vgg19"]


def _unit(filters: int, side: int, name: str, **options: Any) -> list[Any]:
    options.setdefault("padding", "half")
    return [Convolution((filters, side, side), name=name, **options), Relu()]


def _vgg(depths: tuple[int, ...]) -> Any:
    parts: list[Any] = [layers.Input((3, 224, 224))]
    for stage, (depth, filters) in enumerate(zip(depths, (64, 128, 256, 512, 512)), 1):
        for index in range(1, depth + 1):
            parts += _unit(filters, 3, f"conv{stage}_{index}")
        parts.append(MaxPooling((2, 2)))
    parts.append(layers.Reshape())
    for name in ("dense_1", "dense_2"):
        parts += [layers.Linear(4096, name=name), Relu(), Dropout(0.5)]
    return join(*parts, layers.Linear(1000, name="dense_3"), layers.Softmax())


def vgg16() -> Any:
    return _vgg((2, 2, 3, 3, 3))


def vgg19() -> Any:
    return _vgg((2, 2, 4, 4, 4))


def squeezenet() -> Any:
    parts: list[Any] = [layers.Input((3, 227, 227))]
    parts += [*_unit(96, 3, "conv1", stride=2, padding="valid"), MaxPooling((3, 3), stride=2)]
    for index in range(2, 10):
        width, name = 16 * (index // 2), f"fire{index}"
        parts += _unit(width, 1, f"{name}/squeeze1x1")
        parts.append([_unit(4 * width, n, f"{name}/expand{n}x{n}") for n in (1, 3)])
        parts += [layers.Concatenate(), *([MaxPooling((2, 2))] if index in (4, 8) else [])]
    parts += [Dropout(0.5), Convolution((1000, 1, 1), name="conv10"), layers.GlobalPooling()]
    return join(*parts, layers.Reshape(), layers.Softmax())


def resnet50() -> Any:
    def unit(filters: int, side: int, name: str, stride: int = 1) -> list[Any]:
        options = {"padding": side // 2, "stride": stride, "bias": None, "name": f"res{name}"}
        return [Convolution((filters, side, side), **options), layers.BatchNorm(name=f"bn{name}")]

    parts: list[Any] = [layers.Input((3, 224, 224))]
    parts += [Convolution((64, 7, 7), stride=2, padding=3, name="conv1")]
    parts += [layers.BatchNorm(name="bn_conv1"), Relu()]
    parts.append(MaxPooling((3, 3), stride=2, ignore_border=False))
    for stage, letters in enumerate(("abc", "abcd", "abcdef", "abc"), 2):
        for letter in letters:
            width, name = 16 * 2**stage, f"{stage}{letter}_branch"
            stride = 2 if letter == "a" and stage > 2 else 1
            main = [*unit(width, 1, f"{name}2a", stride), Relu()]
            main += [*unit(width, 3, f"{name}2b"), Relu(), *unit(4 * width, 1, f"{name}2c")]
            side = unit(4 * width, 1, f"{name}1", stride) if letter == "a" else []
            parts.append(join([main, side], layers.Elementwise(), Relu()))
    return join(*parts, layers.GlobalPooling(), layers.Softmax(1000, name="fc1000"))


class SliceChannels(layers.BaseLayer):
    _shown = ("from_channel", "to_channel")

    def __init__(self, from_channel: int, to_channel: int, **options: Any) -> None:
        self.from_channel, self.to_channel = from_channel, to_channel
        super().__init__(**options)

    @property
    def output_shape(self) -> Any:
        return self.input_shape and (self.to_channel - self.from_channel, *self.input_shape[1:])

    def output(self, input_value: Any) -> Any:
        return input_value[:, self.from_channel : self.to_channel]


def alexnet() -> Any:
    def halves(channels: int, filters: int, side: int, name: str) -> list[Any]:
        cuts = enumerate((SliceChannels(n, n + channels) for n in (0, channels)), 1)
        return [[[x, *_unit(filters, side, f"{name}_{i}")] for i, x in cuts], layers.Concatenate()]

    def pool() -> Any:
        return MaxPooling((3, 3), stride=2)

    parts: list[Any] = [layers.Input((3, 227, 227))]
    parts += [*_unit(96, 11, "conv_1", stride=4, padding="valid"), pool()]
    parts += [layers.LocalResponseNorm(), *halves(48, 128, 5, "conv_2"), pool()]
    parts += [layers.LocalResponseNorm(), *_unit(384, 3, "conv_3")]
    parts += [*halves(192, 192, 3, "conv_4"), *halves(192, 128, 3, "conv_5"), pool()]
    parts.append(layers.Reshape())
    for name in ("dense_1", "dense_2"):
        parts += [Relu(4096, name=name), Dropout(0.5)]
    return join(*parts, layers.Softmax(1000, name="dense_3"))


def mixture_of_experts(networks: Any, gating_layer: Any = None) -> Any:
    """The gate has a unit for each network, and is a Softmax layer unless given."""
    if not isinstance(networks, list | tuple) or not networks:
        raise ValueError("The networks should be specified as a list.")
    experts = [extract_connection(network) for network in networks]
    ends = [(expert.input_shape, expert.output_shape) for expert in experts]
    (features, outputs), alike = ends[0], all(x == ends[0] for x in ends)
    if not alike or not isinstance(outputs, tuple) or len(features or ()) != 1:
        raise ValueError(f"The experts must map the same vector to the same shape, unlike {ends}.")
    gate = layers.Softmax(len(experts)) if gating_layer is None else gating_layer
    if not isinstance(gate, layers.BaseLayer) or gate.output_shape != (len(experts),):
        raise ValueError(f"The gate must be one layer of {len(experts)} units, not {gate!r}.")
    return join(layers.Input(features[0]), [gate, *experts], layers.GatedAverage())

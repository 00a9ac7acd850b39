"""SqueezeNet 1.0 (Iandola and others, 2016)."""

from typing import Any

from neupy import layers


def Fire(s_1x1: int, e_1x1: int, e_3x3: int, name: str) -> layers.LayerGraph:
    def unit(side: int, filters: int, role: str) -> layers.LayerGraph:
        title = f"{name}/{role}{side}x{side}"
        return layers.Convolution((side, side, filters), "same", name=title) >> layers.Relu()

    squeezed = unit(1, s_1x1, "squeeze")
    expanded = unit(1, e_1x1, "expand") | unit(3, e_3x3, "expand")
    return squeezed >> expanded >> layers.Concatenate()


def squeezenet() -> layers.LayerGraph:
    parts: list[Any] = [layers.Input((227, 227, 3))]
    parts += [layers.Convolution((7, 7, 96), stride=2, name="conv1"), layers.Relu()]
    parts.append(layers.MaxPooling((3, 3), stride=2))
    for index in range(2, 10):
        width = 16 * (index // 2)
        parts.append(Fire(width, 4 * width, 4 * width, f"fire{index}"))
        if index in (4, 8):
            parts.append(layers.MaxPooling((2, 2)))
    parts += [layers.Dropout(0.5), layers.Convolution((1, 1, 1000), name="conv10")]
    return layers.join(*parts, layers.GlobalPooling("avg"), layers.Reshape(), layers.Softmax())

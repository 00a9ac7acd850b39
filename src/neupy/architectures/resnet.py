"""ResNet-50 (He and others, 2015)."""

from typing import Any

from neupy import layers


def ResidualUnit(
    n_input_filters: int, stride: int = 1, rate: int = 1, has_branch: bool = False, name: Any = None
) -> layers.LayerGraph:
    def unit(side: int, filters: int, branch: str, **options: Any) -> layers.LayerGraph:
        size, suffix = (side, side, filters), f"{name}_branch{branch}"
        convolution = layers.Convolution(size, bias=None, name=f"res{suffix}", **options)
        return convolution >> layers.BatchNorm(name=f"bn{suffix}")

    narrow, wide = n_input_filters, 4 * n_input_filters
    main = unit(1, narrow, "2a", stride=stride) >> layers.Relu()
    main = main >> unit(3, narrow, "2b", padding="same", dilation=rate) >> layers.Relu()
    main = main >> unit(1, wide, "2c")
    side = unit(1, wide, "1", stride=stride) if has_branch else layers.Identity(f"residual-{name}")
    return (main | side) >> layers.Elementwise() >> layers.Relu()


def resnet50(
    input_shape: Any = (224, 224, 3), include_global_pool: bool = True, in_out_ratio: int = 32
) -> layers.LayerGraph:
    """`in_out_ratio` is how much smaller the last maps are. Dilation replaces further strides."""
    if in_out_ratio not in (4, 8, 16, 32):
        raise ValueError(f"in_out_ratio must be 4, 8, 16 or 32, and is {in_out_ratio}.")
    parts: list[Any] = [layers.Input(input_shape)]
    parts.append(layers.Convolution((7, 7, 64), "same", stride=2, bias=None, name="conv1"))
    parts += [layers.BatchNorm(name="bn_conv1"), layers.Relu()]
    parts.append(layers.MaxPooling((3, 3), stride=2, padding="same"))
    rate = 1
    for stage, letters in enumerate(("abc", "abcd", "abcdef", "abc"), 2):
        filters, dilated = 16 * 2**stage, 2**stage > in_out_ratio
        stride = 1 if dilated or stage == 2 else 2
        parts.append(ResidualUnit(filters, stride, rate, has_branch=True, name=f"{stage}a"))
        rate *= 2 if dilated else 1
        parts += [ResidualUnit(filters, rate=rate, name=f"{stage}{x}") for x in letters[1:]]
    if include_global_pool:
        parts += [layers.GlobalPooling("avg"), layers.Softmax(1000, name="fc1000")]
    return layers.join(*parts)

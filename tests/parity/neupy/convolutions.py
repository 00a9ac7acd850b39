"""Convolution and its transpose."""

from neupy_kit import draw, exercise

from neupy import layers


def case_convolution():
    variants = {
        "same_strided": {"padding": "same", "stride": 2},
        "padded": {"padding": (1, 0), "stride": (2, 1)},
        "dilated": {"dilation": 2},
    }
    return {
        name: exercise(
            draw(1, 2, 6, 5, 2),
            layers.Convolution((3, 2, 2), weight=draw(2, 3, 2, 2, 2, scale=0.4), **options),
        )
        for name, options in variants.items()
    }


def case_deconvolution():
    variants = {
        "valid_strided": {"stride": 2},
        "same": {"padding": "same", "stride": 2},
    }
    return {
        name: exercise(
            draw(1, 1, 3, 2, 3),
            layers.Deconvolution((3, 3, 2), weight=draw(2, 3, 3, 2, 3, scale=0.4), **options),
        )
        for name, options in variants.items()
    }

"""Networks as BrainScript and NDL made them, with the node kinds that Python never writes."""

import numpy as np

from cntk._format.v1.layouts import INTERLEAVED, PLANAR
from cntk._format.v1.network import Network, NetworkNode


class Builder:
    def __init__(self, version):
        self.network, self.version = Network({}, version=version), version
        self.random = np.random.RandomState(0)

    def __call__(self, kind, *inputs, name=None, **fields):
        name = name or "{}{}".format(kind, len(self.network.nodes))
        self.network.nodes[name] = NetworkNode(kind, name, list(inputs), fields)
        return name

    def input(self, name, *shape):
        return self("InputValue", name=name, shape=shape)

    def values(self, *shape, low=-1.0):
        return self.random.uniform(low, 1, shape).round(2)

    def parameter(self, *shape, value=None, rate=1, low=-1.0):
        value = self.values(*shape, low=low) if value is None else np.reshape(value, shape)
        rows, columns = shape[::-1] if len(shape) == 2 else (0, 0)
        fields = {"shape": shape, "rows": rows, "columns": columns, "rate": rate}
        return self("LearnableParameter", value=value, **fields)

    def statistic(self, kind, x, size):
        return self(kind, x, computed=True, value=self.values(1, size, low=0.5))

    def convolution(self, x, channels, filters, window, strides, padded, layout):
        """NDL's convolution, whose weights are a matrix."""
        (height, width), (down, across) = window, strides
        return self(
            *("Convolution", self.parameter(channels * height * width, filters), x),
            height=height,
            width=width,
            down=down,
            across=across,
            filters=filters,
            kernel=(channels, *window),
            strides=(channels, *strides),
            maps=(filters, 1, 1),
            zero_padded=padded,
            padded=[padded],
            layout=layout,
            two_dimensional=True,
        )


def kept(version):
    """What the original's Python loader takes, in a model version from 1 to 31."""
    b = Builder(version)
    x, labels, image = b.input("x", 4), b.input("labels", 3), b.input("image", 2, 5, 6)
    mean, scale = b.statistic("Mean", x, 4), b.statistic("InvStdDev", x, 4)
    x = b("PerDimMeanVarNormalization", x, mean, scale)
    past = b("Delay", "state", offset=1, shape=(3,), rows=3, initial=0.25)
    total = b("Plus", b("Times", b.parameter(4, 3), x), b("Times", b.parameter(3, 3), past))
    total = b("Plus", total, b.parameter(1, 3))
    state = b("Dropout", b("Tanh", total, name="state"), seed=1)
    b("FutureValue", state, offset=2, shape=(3,), rows=3, initial=-1.0)
    both = b("RowStack", state, b("RowSlice", total, ranges=[(1, 2, 1, 1)]))
    scores = b("Plus", b("Times", b.parameter(5, 3), both), b.parameter(1, 3), name="scores")
    b("CrossEntropyWithSoftmax", labels, scores)
    b("ErrorPrediction", labels, scores)
    b("Scale", b.parameter(1, 1, rate=0), b("Transpose", b("Softmax", scores)))
    b("ReduceElements", image, axes=[0], operation="Plus", keep=False)
    b("SumColumnElements", x)

    maps = b.convolution(image, 2, 3, (3, 3), (1, 1), True, PLANAR)
    vectors = [b.parameter(1, 3, rate=rate, low=0.5) for rate in (1, 1, 0, 0)]
    count = [b.parameter(1, value=7, rate=0)] * (version >= 19)
    settings = {
        "spatial": True,
        "time_constant": 100.0,
        "count": 7,
        "epsilon": 1e-3,
        "own_engine": True,
    }
    maps = b("BatchNormalization", maps, *vectors, *count, **settings)
    maps = b("MaxPooling", maps, width=3, height=2, across=2, down=1, layout=PLANAR)
    b("Times", b.parameter(24, 2), b("RectifiedLinear", maps))
    b("AveragePooling", image, width=2, height=3, across=2, down=1, layout=PLANAR)
    b("Reshape", image, begin=1, end=3, shape=(0,))
    b.convolution(image, 2, 1, (2, 3), (2, 1), False, PLANAR)
    if version >= 5:
        window = {"kernel": (3, 2), "strides": (2,), "padded": [True], "layout": PLANAR}
        b("Convolution", b.parameter(4, 2, 3, 2), image, maps=(4,), **window)
        b("Pooling", image, pooling=2, **window)
    b.network.groups["OutputNodes"] = [scores]
    return b.network


def dropped(version):
    """What only the BrainScript engine evaluates."""
    b = Builder(version)
    x, y, words = b.input("x", 4), b.input("y", 4), b.input("words", 6)
    mean, scale = b.statistic("Mean", x, 4), b.statistic("InvStdDev", x, 4)
    b("PerDimMeanVarDeNormalization", x, mean, scale)
    b("LookupTable", b.parameter(6, 2), words)
    b("LookupTable", b.parameter(3, 2), words)
    shift, count = (b.parameter(1, 1, value=value, rate=0) for value in (1, 2))
    b("CosDistanceWithNegativeSamples", x, y, shift, count)
    b("DiagTimes", b.parameter(1, 4), x)
    past = b("PastValue", "cell", offset=1, shape=(1, 4), rows=4, initial=0.25)
    gate = b("Plus", b("DiagTimes", b.parameter(1, 4), past), b.parameter(1, 4))
    b("Negate", b("ElementTimes", gate, x, name="cell"))
    b("Diagonal", b.parameter(3, 3))
    b("KhatriRaoProduct", x, words)
    b("RowRepeat", x, count=3)
    b("CrossEntropy", y, b("Softmax", x))
    b("MatrixL2Reg", b.parameter(2, 3))
    b("Trace", b("Sigmoid", x), when=(0, 0, False, False))
    b("Plus", x, b("EnvironmentInput", property="isTraining"))
    b("ClassBasedCrossEntropyWithSoftmax", b.input("classed", 4), x, b.parameter(5, 4), y)
    b("RowElementTimes", x, b("SumColumnElements", y))

    # Images with interleaved channels, which were the default before cuDNN.
    flat = b.input("pixels", 60)
    image = b("LegacyReshape", flat, rows=60, shape=(5, 6, 2))
    maps = b.convolution(image, 2, 3, (3, 3), (1, 1), True, INTERLEAVED)
    b("Plus", maps, b.parameter(1, 3))
    b.convolution(image, 2, 3, (2, 3), (1, 2), False, INTERLEAVED)
    b.convolution(image, 2, 2, (3, 5), (2, 2), True, INTERLEAVED)
    b.convolution(image, 2, 2, (2, 2), (1, 1), True, INTERLEAVED)
    if version >= 5:
        for kind in ("MaxPooling", "AveragePooling"):
            b(kind, image, width=3, height=2, across=2, down=1, layout=INTERLEAVED)
        planes = b("Reshape", flat, begin=1, end=0, shape=(2, 5, 6))
        window = {"kernel": (2, 3, 3), "strides": (2, 1, 1), "maps": (1,), "layout": PLANAR}
        b("Crop", planes, b("Convolution", b.parameter(1, 2, 3, 3), planes, **window), x=1.0, y=1.0)
        b("Times", b.parameter(6), planes, output_rank=0)
        b("Slice", planes, ranges=[(0, 5, 1, 2)])
    return b.network

"""CIFAR-100's small photographs."""

from ngraph.frontends.neon.data.cifar10 import CIFAR10


class CIFAR100(CIFAR10):
    """As in the original, the labels are the 20 coarse ones."""

    filename = "cifar-100-python.tar.gz"
    _folder, _labels, _parts = "cifar-100-python", "coarse_labels", ("train", "test")

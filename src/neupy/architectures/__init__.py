"""Well-known networks, with the layer names that NeuPy's pretrained weights use."""

from neupy.architectures.mixture_of_experts import mixture_of_experts
from neupy.architectures.resnet import resnet50
from neupy.architectures.squeezenet import squeezenet
from neupy.architectures.vgg import vgg16, vgg19
from neupy.releases import lacking as _lacking

__getattr__ = _lacking(__name__, "alexnet")

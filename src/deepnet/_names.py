"""The names that scripts take with `from deepnet.neuralnet import *`, or from the trainer.

Importing the kinds of layer is also what lets `CreateLayer` find them among `Layer`'s subclasses.
"""

# ruff: noqa: F401
import os
import sys

import numpy as np
from google.protobuf import text_format

from deepnet import deepnet_pb2, util
from deepnet.choose_matrix_library import cc, cm, gpu_lock, use_gpu
from deepnet.cos_layer import CosLayer
from deepnet.datahandler import DataHandler, DataWriter, Disk, GetBytes, GetDataHandles
from deepnet.edge import Edge
from deepnet.layer import Layer
from deepnet.linear_layer import LinearLayer
from deepnet.logistic_layer import LogisticLayer
from deepnet.relu_layer import ReluLayer
from deepnet.replicated_softmax_layer import ReplicatedSoftmaxLayer
from deepnet.sin_layer import SinLayer
from deepnet.smooth_relu_layer import SmoothReluLayer
from deepnet.softmax_layer import SoftmaxLayer
from deepnet.tanh_layer import TanhLayer
from deepnet.util import (
    Accumulate,
    CopyModel,
    CopyOperation,
    CreateEdge,
    CreateLayer,
    GetPerformanceStats,
    NumpyAsParameter,
    ParameterAsNumpy,
    ReadData,
    ReadModel,
    ReadOperation,
    WriteCheckpointFile,
    WritePbtxt,
)

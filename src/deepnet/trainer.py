"""Train a model: python -m deepnet.trainer MODEL.pbtxt TRAIN.pbtxt EVAL.pbtxt"""

from typing import Any

import cudamat
from deepnet import _command, _places, deepnet_pb2, util
from deepnet._names import *  # noqa: F403
from deepnet.dbm import DBM
from deepnet.dbn import DBN
from deepnet.neuralnet import NeuralNet

_NETS = {
    deepnet_pb2.Model.FEED_FORWARD_NET: NeuralNet,
    deepnet_pb2.Model.DBM: DBM,
    deepnet_pb2.Model.DBN: DBN,
}


def LockGPU(max_retries: int = 10) -> int:
    """Start cudamat and return its board. One is always free, so there is nothing to retry."""
    board = cudamat.gpu_lock.obtain_lock_id()
    cudamat.cuda_set_device(board)
    cudamat.cublas_init()
    return board


def FreeGPU(board: int = 0) -> None:
    cudamat.cublas_shutdown()
    cudamat.gpu_lock.free_lock(board)


def LoadExperiment(model_file: str, train_op_file: str, eval_op_file: str) -> tuple[Any, Any, Any]:
    """The Model and the two Operations, from .pbtxt files or checkpoints."""
    return util.ReadModel(model_file), *map(util.ReadOperation, (train_op_file, eval_op_file))


def CreateDeepnet(model: Any, train_op: Any, eval_op: Any) -> Any:
    """A NeuralNet, DBM or DBN, as the model's `model_type` says."""
    _places.origin(model).at("model_type").require(
        model.model_type in _NETS, "only FEED_FORWARD_NET, DBM and DBN are supported."
    )
    return _NETS[model.model_type](model, train_op, eval_op)


def main(argv: list[str] | None = None) -> None:
    files = _command.arguments(argv, "MODEL.pbtxt TRAIN.pbtxt EVAL.pbtxt", 3, 3)
    CreateDeepnet(*LoadExperiment(*files)).Train()


if __name__ == "__main__":
    _command.run(main)

"""Pretrain an RBM on scikit-learn's small digits, then fine-tune it as a classifier.

It works in the current folder, and leaves the data there and the checkpoints in out/.
Once the data is there, the two steps can also be run in this form:

    python -m deepnet.trainer rbm.pbtxt train_cd.pbtxt eval.pbtxt
"""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from deepnet import deepnet_pb2, trainer, util

HERE = Path(__file__).parent


def write_data():
    images, labels = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(images))
    listing = deepnet_pb2.Dataset(name="digits")
    for split, rows in (("train", order[:1400]), ("valid", order[1400:])):
        for kind, array in (("images", images[rows] / 16), ("labels", labels[rows, None])):
            name = f"{split}_{kind}"
            np.save(name, array)
            listing.data.add(
                name=name, file_pattern=f"{name}.npy", size=len(rows), dimensions=array.shape[1:]
            )
    util.WritePbtxt("data.pbtxt", listing)


def main():
    write_data()
    for model, operation in (("rbm", "train_cd"), ("classifier", "train_sgd")):
        trainer.main([str(HERE / f"{name}.pbtxt") for name in (model, operation, "eval")])
    last = util.ReadModel("out/classifier_LAST").validation_stats[-1]
    return last.correct_preds / last.count


if __name__ == "__main__":
    print(f"Validation accuracy: {main():.3f}")

"""Train on handwritten digits with several workers, and resume from the last checkpoint.

    regrad launch -n 2 examples/distributed.py [--bits 1 | --block-size 256]
    mpiexec -n 2 python examples/distributed.py
    python examples/distributed.py

Stop it and start it again, and it goes on where it was. The data is that of digits.py.
"""

import argparse
import zlib

from digits import network, read_digits

import cntk as C
from cntk.train import distributed


def source(images, labels, sweeps):
    return C.io.MinibatchSourceFromData({"image": images, "label": labels}, sweeps * len(images))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="a CSV file of 64 pixels and a class on each row")
    parser.add_argument("--checkpoint", default="digits.checkpoint")
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--bits", type=int, default=32, help="for each number of a gradient")
    parser.add_argument("--block-size", type=int, help="use block momentum, with such blocks")
    args = parser.parse_args()
    (images, labels), (test_images, test_labels) = read_digits(args.data)
    rank = distributed.Communicator.rank()

    image, label = C.input_variable((1, 8, 8)), C.input_variable(10)
    model = network()(image)
    criterion = C.cross_entropy_with_softmax(model, label), C.classification_error(model, label)
    rate = C.learning_parameter_schedule_per_sample(0.003)
    local = C.momentum_sgd(model.parameters, rate, momentum=0.5)
    if args.block_size:
        learner = distributed.block_momentum_distributed_learner(local, args.block_size)
    else:
        learner = distributed.data_parallel_distributed_learner(local, 0, args.bits)
    writers = [] if rank else [C.logging.ProgressPrinter(num_epochs=args.epochs)]
    trainer = C.Trainer(model, criterion, learner, writers)

    # The session gives each worker its part of every minibatch.
    training = source(images, labels, args.epochs)
    C.training_session(
        trainer,
        training,
        mb_size=32,
        model_inputs_to_streams={image: training.streams.image, label: training.streams.label},
        progress_frequency=len(images),
        checkpoint_config=C.CheckpointConfig(args.checkpoint, frequency=len(images)),
    ).train()

    part = slice(rank, None, distributed.Communicator.num_workers())
    test = {image: test_images[part], label: test_labels[part]}
    accuracy = 1 - C.eval.Evaluator(criterion[1]).test_minibatch(test, distributed=True)
    checksum = zlib.crc32(b"".join(x.value.tobytes() for x in model.parameters))
    print("Rank %d: test accuracy %.1f%%, weights %08x" % (rank, 100 * accuracy, checksum))
    distributed.Communicator.finalize()
    return accuracy


if __name__ == "__main__":
    main()

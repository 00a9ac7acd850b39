"""A capsule network with routing by agreement (Sabour, Frosst and Hinton, 2017), on digits."""

import argparse

import numpy as np
from digits import read_digits

import cntk as C

PRIMARY, PRIMARY_SIZE, CLASSES, CLASS_SIZE = 32, 8, 10, 12


def squash(vectors, axis):
    """Keep each vector's direction, and bring its length under 1."""
    squares = C.reduce_sum(C.square(vectors), axis=axis)
    return vectors * (squares / (1 + squares) / C.sqrt(squares + 1e-9))


def class_lengths(image, rounds=3):
    features = C.layers.Convolution2D((3, 3), 32, activation=C.relu)(image)
    primary = C.layers.Convolution2D((3, 3), 64, strides=2)(features)
    primary = squash(C.reshape(primary, (PRIMARY, 1, 1, PRIMARY_SIZE)), axis=3)
    poses = C.parameter((PRIMARY, CLASSES, CLASS_SIZE, PRIMARY_SIZE), init=C.normal(0.3))
    votes = C.reshape(C.reduce_sum(poses * primary, axis=3), (PRIMARY, CLASSES, CLASS_SIZE))

    agreement = C.constant(0, (PRIMARY, CLASSES, 1))
    for _ in range(rounds):
        capsules = squash(C.reduce_sum(C.softmax(agreement, axis=1) * votes, axis=0), axis=2)
        agreement = agreement + C.stop_gradient(C.reduce_sum(votes * capsules, axis=2))
    return C.reshape(C.sqrt(C.reduce_sum(C.square(capsules), axis=2) + 1e-9), CLASSES)


def margin_loss(lengths, label):
    missed, spurious = C.square(C.relu(0.9 - lengths)), C.square(C.relu(lengths - 0.1))
    return C.reduce_sum(label * missed + 0.5 * (1 - label) * spurious)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="as for digits.py")
    parser.add_argument("--epochs", type=int, default=10)
    args = parser.parse_args()
    (images, labels), (test_images, test_labels) = read_digits(args.data)

    image, label = C.input_variable((1, 8, 8)), C.input_variable(CLASSES)
    lengths = class_lengths(image)
    criterion = margin_loss(lengths, label), C.classification_error(lengths, label)
    learner = C.adam(lengths.parameters, C.learning_parameter_schedule_per_sample(0.003), 0.9)
    trainer = C.Trainer(lengths, criterion, learner, C.logging.ProgressPrinter(tag="Training"))

    shuffler = np.random.RandomState(1)
    for _ in range(args.epochs):
        for rows in shuffler.permutation(len(images)).reshape(-1, 32):
            trainer.train_minibatch({image: images[rows], label: labels[rows]})
        trainer.summarize_training_progress()
    accuracy = 1 - trainer.test_minibatch({image: test_images, label: test_labels})
    print("Test accuracy: %.1f%%" % (100 * accuracy))
    return accuracy


if __name__ == "__main__":
    main()

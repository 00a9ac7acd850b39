"""Train a convolutional network on handwritten digits, save it, load it and test it.

    python examples/digits.py [--data digits.csv.gz] [--model digits.model]

The data is "Optical Recognition of Handwritten Digits" by E. Alpaydin and C. Kaynak (1998), from
the UCI Machine Learning Repository, in the copy that scikit-learn ships. Where scikit-learn is
not installed, pass that copy's file as --data.
"""

import argparse

import numpy as np

import cntk as C


def read_digits(path):
    """Images of shape (1, 8, 8) with one-hot labels, split at random into training and test."""
    if path:
        table = np.loadtxt(path, delimiter=",")
        pixels, classes = table[:, :-1], table[:, -1].astype(int)
    else:
        from sklearn.datasets import load_digits

        pixels, classes = load_digits(return_X_y=True)
    order = np.random.RandomState(0).permutation(len(pixels))
    images = (pixels[order] / 16).astype(np.float32).reshape(-1, 1, 8, 8)
    labels = np.eye(10, dtype=np.float32)[classes[order]]
    return (images[:1408], labels[:1408]), (images[1408:], labels[1408:])


def network():
    with C.layers.default_options(activation=C.relu, pad=True):
        return C.layers.Sequential(
            [
                C.layers.Convolution2D((3, 3), 32),
                C.layers.Convolution2D((3, 3), 32),
                C.layers.MaxPooling((2, 2), strides=2),
                C.layers.Dense(128),
                C.layers.Dropout(0.3),
                C.layers.Dense(10, activation=None),
            ]
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", help="a CSV file of 64 pixels and a class on each row")
    parser.add_argument("--model", default="digits.model", help="where to save the network")
    parser.add_argument("--epochs", type=int, default=20)
    args = parser.parse_args()
    (images, labels), (test_images, test_labels) = read_digits(args.data)

    image, label = C.input_variable((1, 8, 8)), C.input_variable(10)
    model = network()(image)
    criterion = C.cross_entropy_with_softmax(model, label), C.classification_error(model, label)
    rates = C.learning_parameter_schedule_per_sample(
        [0.003] * 15 + [0.0005], epoch_size=len(images)
    )
    learner = C.adam(model.parameters, rates, momentum=0.9, variance_momentum=0.999)
    progress = C.logging.ProgressPrinter(tag="Training", num_epochs=args.epochs)
    trainer = C.Trainer(model, criterion, learner, progress)

    shuffler = np.random.RandomState(1)
    for _ in range(args.epochs):
        for rows in shuffler.permutation(len(images)).reshape(-1, 32):
            trainer.train_minibatch({image: images[rows], label: labels[rows]})
        trainer.summarize_training_progress()

    model.save(args.model)
    guesses = C.load_model(args.model).eval(test_images).argmax(axis=1)
    accuracy = np.mean(guesses == test_labels.argmax(axis=1))
    print("Saved %s and loaded it again." % args.model)
    print("Test accuracy: %.1f%% of %d digits" % (100 * accuracy, len(guesses)))
    return accuracy


if __name__ == "__main__":
    main()

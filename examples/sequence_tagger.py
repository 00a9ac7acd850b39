"""Tag the words of travel requests with a bidirectional LSTM, read from a CTF file.

The requests are generated. A city's tag depends on the word before it, and a day's on the next.
"""

import argparse
import os
import tempfile

import numpy as np

import cntk as C

CITIES = "oslo lima cairo delhi quito perth accra seoul".split()
DAYS = "monday tuesday friday sunday".split()
WORDS = "please fly me from to via on out back".split() + CITIES + DAYS
TAGS = "other from to via out back".split()


def request(random):
    """A list of (word, tag)."""
    parts = [[(word, "other"), (random.choice(CITIES), word)] for word in ("from", "to", "via")]
    parts += [[("on", "other"), (random.choice(DAYS), way), (way, "other")] for way in TAGS[4:]]
    chosen = random.permutation(len(parts))[: random.randint(1, len(parts) + 1)]
    opening = [(word, "other") for word in WORDS[random.randint(3) : 3]]
    return opening + [pair for index in chosen for pair in parts[index]]


def source(path, count, seed):
    random = np.random.RandomState(seed)
    with open(path, "w") as file:
        for key in range(count):
            for word, tag in request(random):
                file.write("%d |w %d:1 |t %d:1\n" % (key, WORDS.index(word), TAGS.index(tag)))
    streams = C.io.StreamDefs(
        words=C.io.StreamDef("w", len(WORDS), is_sparse=True),
        tags=C.io.StreamDef("t", len(TAGS), is_sparse=True),
    )
    return C.io.MinibatchSource(C.io.CTFDeserializer(path, streams))


def tagger():
    forward = C.layers.Recurrence(C.layers.LSTM(24))
    backward = C.layers.Recurrence(C.layers.LSTM(24), go_backwards=True)
    return C.layers.Sequential(
        [C.layers.Embedding(16), (forward, backward), C.splice, C.layers.Dense(len(TAGS))]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    words = C.sequence.input_variable(len(WORDS), is_sparse=True)
    tags = C.sequence.input_variable(len(TAGS), is_sparse=True)
    model = tagger()(words)
    criterion = C.cross_entropy_with_softmax(model, tags), C.classification_error(model, tags)
    learner = C.adam(model.parameters, C.learning_parameter_schedule_per_sample(0.02), 0.9)
    trainer = C.Trainer(model, criterion, learner, C.logging.ProgressPrinter(tag="Training"))

    with tempfile.TemporaryDirectory() as folder:
        train = source(os.path.join(folder, "train.ctf"), 1000, seed=0)
        test = source(os.path.join(folder, "test.ctf"), 200, seed=1)
        for _ in range(args.epochs):
            for _ in range(40):
                wanted = {words: train.streams.words, tags: train.streams.tags}
                trainer.train_minibatch(train.next_minibatch(200, wanted))
            trainer.summarize_training_progress()
        wanted = {words: test.streams.words, tags: test.streams.tags}
        accuracy = 1 - trainer.test_minibatch(test.next_minibatch(1500, wanted))
    print("Test accuracy: %.1f%% of words" % (100 * accuracy))
    return accuracy


if __name__ == "__main__":
    main()

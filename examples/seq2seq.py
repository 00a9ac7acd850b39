"""Learn to reverse strings of digits with an encoder, attention and a greedy decoder."""

import argparse

import numpy as np

import cntk as C

START, END, SYMBOLS = 10, 11, 12
HIDDEN = 48


def one_hot(strings):
    return [np.eye(SYMBOLS, dtype=np.float32)[string] for string in strings]


def draw(random, count):
    return [list(random.randint(10, size=random.randint(3, 8))) for _ in range(count)]


def translator():
    """A function from the output so far, and the input, to the scores of each next symbol."""
    embed = C.layers.Embedding(16)
    encode = embed >> C.layers.Recurrence(C.layers.GRU(HIDDEN))
    attend, cell = C.layers.AttentionModel(32), C.layers.GRU(HIDDEN)
    project = C.layers.Dense(SYMBOLS)

    @C.Function
    def decode(history, source):
        memory = encode(source)

        @C.Function
        def step(state, symbol):
            return cell(state, C.splice(symbol, attend(memory.output, state)))

        return project(C.layers.RecurrenceFrom(step)(C.sequence.last(memory), embed(history)))

    return decode


def greedy(decode):
    """Feed the decoder its own choices until it chooses END."""

    @C.Function
    def translate(source):
        unfold = C.layers.UnfoldFrom(
            lambda history: C.hardmax(decode(history, source)),
            until_predicate=lambda symbol: symbol[END],
            length_increase=1.5,
        )
        return unfold(C.constant(one_hot([START])[0]), source)

    return translate


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=8)
    args = parser.parse_args()

    source = C.sequence.input_variable(SYMBOLS, sequence_axis=C.Axis("source"))
    target = C.sequence.input_variable(SYMBOLS, sequence_axis=C.Axis("target"))
    decode = translator()
    scores = decode(C.sequence.past_value(target, C.constant(one_hot([START])[0])), source)
    criterion = C.cross_entropy_with_softmax(scores, target), C.classification_error(scores, target)
    rates = C.learning_parameter_schedule_per_sample([0.01] * 6 + [0.002], epoch_size=19200)
    learner = C.adam(scores.parameters, rates, 0.9, variance_momentum=0.999)
    trainer = C.Trainer(scores, criterion, learner, C.logging.ProgressPrinter(tag="Training"))

    random = np.random.RandomState(0)
    for _ in range(args.epochs):
        for _ in range(100):
            strings = draw(random, 32)
            answers = [string[::-1] + [END] for string in strings]
            trainer.train_minibatch({source: one_hot(strings), target: one_hot(answers)})
        trainer.summarize_training_progress()

    strings = draw(random, 200)
    translate = greedy(decode)(source)
    outputs = [list(y.argmax(axis=1)) for y in translate.eval(one_hot(strings))]
    for string, output in list(zip(strings, outputs))[:3]:
        print("".join(map(str, string)), "->", "".join(map(str, output[:-1])))
    accuracy = np.mean([y == x[::-1] + [END] for x, y in zip(strings, outputs)])
    print("Reversed without a fault: %.1f%% of strings" % (100 * accuracy))
    return accuracy


if __name__ == "__main__":
    main()

"""A validation set that names its criterion but no map takes the map of the training data."""

import cntk as C


def source(sweeps):
    with open("rows.ctf", "w") as out:
        out.writelines("|a %d 1 |b %d\n" % (i, 2 * i) for i in range(8))
    streams = C.io.StreamDefs(a=C.io.StreamDef("a", 2), b=C.io.StreamDef("b", 1))
    return C.io.MinibatchSource(
        C.io.CTFDeserializer("rows.ctf", streams), randomize=False, max_sweeps=sweeps
    )


def case_validation_with_a_criterion_and_no_map():
    """`CrossValidationConfig(source, criterion=...)` gives the callback the metric."""
    x, y = C.input_variable(2), C.input_variable(1)
    z = C.layers.Dense(1, init=0.1)(x)
    criterion = C.combine(C.squared_error(z, y), C.abs(z - y))
    seen, training = [], source(2)

    def report(index, error, samples, minibatches):
        seen.append([error, samples])
        return True

    validation = C.CrossValidationConfig(
        source(1), frequency=8, minibatch_size=4, callback=report, criterion=criterion
    )
    C.training_session(
        C.Trainer(z, criterion, C.sgd(z.parameters, 0.01)),
        training,
        4,
        {x: training.streams.a, y: training.streams.b},
        max_samples=16,
        cv_config=validation,
    ).train()
    return {"seen": seen}

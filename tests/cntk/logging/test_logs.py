import struct
from pathlib import Path

from tensorboardX.proto.event_pb2 import Event

import cntk as C


def events(folder):
    (path,) = Path(folder).iterdir()
    data = path.read_bytes()
    while data:
        (size,) = struct.unpack_from("<Q", data)
        yield Event.FromString(data[12 : 12 + size])
        data = data[16 + size :]


def test_tensorboard_gets_the_loss_of_each_step_and_own_values():
    x, w = C.input_variable(1), C.parameter(1, 4)
    writer = C.logging.TensorBoardProgressWriter(freq=1, log_dir="log", model=w * x)
    trainer = C.Trainer(None, (w * x, None), C.sgd([w], 1), writer)
    for _ in range(2):
        trainer.train_minibatch({x: [[1]]})
    writer.write_value("mine", 7, 9)
    writer.close()
    found = [(v.tag, e.step, v.simple_value) for e in events("log") for v in e.summary.value]
    assert {("minibatch/avg_loss", 1, 4), ("minibatch/avg_loss", 2, 3), ("mine", 9, 7)} <= {*found}


def test_a_plot_has_every_node_and_keeps_names_as_text():
    model = C.relu(C.input_variable(2, name='<b>"x"</b>'), name="out")
    assert C.logging.graph.plot(model, "model.dot").startswith("ReLU(")
    picture = Path("model.dot").read_text()
    assert r'label="Input\n<b>\"x\"</b>"' in picture and picture.count("->") == 1

"""The calls of CNTK 2.0's betas, on 2.7's. Every input had a sequence axis then."""

import functools
from collections.abc import Callable, Iterator, Mapping, ValuesView
from pathlib import Path
from typing import Any

import numpy as np

import cntk as C
from cntk.io import transforms as _transforms
from regrad.graph import hide_frames_under

hide_frames_under(Path(__file__).parent)
_SEQUENCE = C.Axis.default_input_variable_dynamic_axes()


def input_variable(
    shape: Any,
    dtype: Any = np.float32,
    needs_gradient: bool = False,
    is_sparse: bool = False,
    dynamic_axes: Any = _SEQUENCE,
    name: str = "",
    data_type: Any = None,
) -> Any:
    dtype = data_type or dtype or np.float32
    return C.input_variable(shape, dtype, needs_gradient, is_sparse, dynamic_axes, name)


Input = input_variable
init_default_or_glorot_uniform, init_bias_default_or_0 = C.glorot_uniform(), 0


def Block(
    f: Any, op_name: str, name: Any = "", members: Any = None, make_block: bool = False
) -> Any:
    """A function with its parameters as attributes. At first, there was no `name`."""
    if not isinstance(name, str):
        name, members = "", name
    if make_block:
        f = C.as_block(f, [(x, C.placeholder(name=x.name)) for x in f.arguments], op_name, name)
    elif name:
        f = C.combine(f.outputs, name=name)
    vars(f).update(members or {})
    return f


def _fed(variable: Any, data: Any) -> Any:
    """An array of samples was a batch of sequences of one step, where 2.7 sees one sequence."""
    if isinstance(data, np.ndarray) and len(variable.dynamic_axes) == 2:
        if data.shape[1:] == variable.shape:
            return data[:, None]
        if data.ndim == 2 and data.shape[1] == np.prod(variable.shape):
            return data.reshape(-1, 1, *variable.shape)
    return data


def _feeds(inputs: Any, given: Any) -> Any:
    if isinstance(given, tuple) and len(given) == 2:
        return _feeds(inputs, given[0]), given[1]
    if not isinstance(given, Mapping):
        return _fed(inputs[0], given) if len(inputs) == 1 else given
    named = {x.name: x for x in inputs}
    return {
        key: _fed(variable, data) if isinstance(variable, C.Variable) else data
        for key, data in given.items()
        for variable in [named.get(key) if isinstance(key, str) else key]
    }


def _stacked(result: Any) -> Any:
    """Sequences of equal length came as one array."""
    if isinstance(result, dict):
        return {key: _stacked(x) for key, x in result.items()}
    if isinstance(result, tuple):
        return tuple(map(_stacked, result))
    if isinstance(result, list) and all(isinstance(x, np.ndarray) for x in result):
        return np.stack(result) if len({x.shape for x in result}) == 1 else result
    return result


def on_sequences(owner: Any, name: str) -> Callable[..., Any]:
    method = getattr(owner, name)
    inputs = (owner if isinstance(owner, C.Function) else owner.loss_function).arguments

    def call(arguments: Any = None, *rest: Any, **options: Any) -> Any:
        if name == "eval" and rest and isinstance(rest[0], C.DeviceDescriptor):
            rest = None, *rest
        return _stacked(method(_feeds(inputs, options.pop("at", arguments)), *rest, **options))

    return call


def value_to_seq(value: Any) -> Any:
    return _stacked([np.asarray(x) for x in value.as_sequences()])


class Trainer(C.Trainer):
    def __init__(self, model: Any, *arguments: Any, **options: Any) -> None:
        given = [*arguments]
        given += [options.pop(x) for x in ("loss_function", "eval_function") if x in options]
        if "criteria" in options:
            given.append(options.pop("criteria"))
        if given[1:] and (given[1] is None or isinstance(given[1], C.Function | C.Variable)):
            given[:2] = [[x for x in given[:2] if x is not None]]
        super().__init__(model, *given, **options)

    def report_to(self, writer: Any) -> None:
        self._writers.append(writer)


def get_train_loss(trainer: Any) -> float:
    return trainer.previous_minibatch_loss_average


def get_train_eval_criterion(trainer: Any) -> float:
    return trainer.previous_minibatch_evaluation_average


def cntk_device(device_id: int) -> Any:
    from regrad_cli.run.old.devices import gpu

    return C.cpu() if device_id == -1 else gpu(device_id)


def save_model(root_op: Any, filename: str) -> None:
    root_op.save(filename)


def adam_sgd(
    parameters: Any,
    lr: Any,
    momentum: Any,
    *arguments: Any,
    low_memory: bool = True,
    **options: Any,
) -> Any:
    """Despite its name this was FSAdaGrad, unless low_memory was False."""
    if arguments and not isinstance(arguments[0], bool):
        arguments = True, *arguments  # before there was a unit_gain
    if arguments[2:]:
        low_memory, arguments = arguments[2], arguments[:2] + arguments[3:]
    return (C.fsadagrad if low_memory else C.adam)(parameters, lr, momentum, *arguments, **options)


def learning_rate_schedule(lr: Any, *arguments: Any, **options: Any) -> Any:
    """At first the epoch came before the unit, and a rate was per sample."""
    if arguments and type(arguments[0]) is int:
        options["epoch_size"], arguments = arguments[0], arguments[1:]
    if not arguments:
        options.setdefault("unit", C.UnitType.sample)
    return C.learning_rate_schedule(lr, *arguments, **options)


def gaussian(
    output_rank: int = C.SentinelValueForInferParamInitRank,
    filter_rank: int = C.SentinelValueForInferParamInitRank,
    scale: float = 1,
    seed: int | None = None,
) -> Any:
    """Its deviation is 0.2 / sqrt(fan in), and that of he_normal sqrt(2 / fan in)."""
    return C.he_normal(scale * 0.2 / 2**0.5, output_rank, filter_rank, seed)


def uniform(scale: float = 0.05, seed: int | None = None) -> Any:
    return C.uniform(scale, seed)


def splice(*inputs: Any, **options: Any) -> Any:
    listed = inputs and isinstance(inputs[0], list | tuple)
    if listed and (len(inputs) == 1 or type(inputs[1]) in (int, C.Axis)):
        return C.splice(*inputs[0], **dict(zip(("axis", "name"), inputs[1:])), **options)
    return C.splice(*inputs, **options)


def transpose(x: Any, axis1: Any = 0, axis2: Any = 1, name: str = "", perm: Any = None) -> Any:
    perm = axis1 if isinstance(axis1, list | tuple) else perm
    return C.swapaxes(x, axis1, axis2, name) if perm is None else C.transpose(x, perm, name)


def one_hot(batch: Any, num_classes: int, *arguments: Any, **options: Any) -> Any:
    make = C.Value.one_hot if isinstance(batch, list | np.ndarray) else C.one_hot
    return make(batch, num_classes, *arguments, **options)


def _unpadded(operation: Callable[..., Any], place: int) -> Callable[..., Any]:
    """An operation that had lower_pad, upper_pad and transpose after `place` arguments."""

    @functools.wraps(operation)
    def call(*arguments: Any, **options: Any) -> Any:
        old = dict(zip(("lower_pad", "upper_pad", "transpose"), arguments[place:]))
        old |= {x: options.pop(x) for x in ("lower_pad", "upper_pad", "transpose") if x in options}
        if any(map(np.any, old.values())) or arguments[place + 3 :]:
            raise NotImplementedError(
                f"{operation.__name__} no longer takes {', '.join(old)}. "
                "Pad with C.pad first, or use convolution_transpose."
            )
        return operation(*arguments[:place], **options)

    return call


convolution, pooling = _unpadded(C.convolution, 5), _unpadded(C.pooling, 5)


def Convolution(filter_shape: Any, num_filters: Any = None, *rest: Any, **options: Any) -> Any:
    if rest and not isinstance(rest[0], bool):
        rest = False, *rest  # before there was a `sequential`
    return C.layers.Convolution(filter_shape, num_filters, *rest, **options)


def LayerStack(N: Any, constructor: Any, name: str = "") -> Any:
    return C.layers.For(range(N) if isinstance(N, int) else N, constructor, name)


def named_output(**one: Any) -> Any:
    ((name, value),) = one.items()
    return C.alias(value, name)


def total(*operands: Any, **options: Any) -> Any:
    """Until 2.5, `import *` left Python's `sum` alone, and programs added up numbers with it."""
    if operands and isinstance(operands[0], Iterator | range | ValuesView):
        return sum(*operands, **options)
    if len(operands) == 1 and isinstance(operands[0], list | tuple | np.ndarray) and not options:
        return sum(operands[0])
    return C.sum(*operands, **options)


def Dropout(*arguments: Any, prob: Any = None, **options: Any) -> Any:
    return C.layers.Dropout(*arguments, *([] if prob is None else [prob]), **options)


class ImageDeserializer:
    """It was filled after it was made, and held the transforms."""

    scale, mean = staticmethod(_transforms.scale), staticmethod(_transforms.mean)
    color = staticmethod(_transforms.color)

    def __init__(self, filename: str, streams: Any = None) -> None:
        self._filename, self._streams = filename, dict(streams or {})

    def map_features(self, node: Any, transforms: Any) -> None:
        listed = transforms if isinstance(transforms, list) else [transforms] * bool(transforms)
        self._streams[getattr(node, "name", node)] = C.io.StreamDef("image", transforms=listed)

    def map_labels(self, node: Any, num_classes: int) -> None:
        self._streams[getattr(node, "name", node)] = C.io.StreamDef("label", num_classes)

    @staticmethod
    def crop(crop_type: str = "center", *arguments: Any, **options: Any) -> Any:
        if arguments and isinstance(arguments[0], float | tuple):
            options |= dict(zip(("ratio", "jitter_type"), arguments))
            arguments = ()
        if "ratio" in options:
            options["side_ratio"] = options.pop("ratio")
        kind = "randomside" if crop_type.lower() == "random" else crop_type
        return _transforms.crop(kind, *arguments, **options)

    def made(self) -> Any:
        return C.io.ImageDeserializer(self._filename, self._streams)  # type: ignore[attr-defined]


class MinibatchSource(C.io.MinibatchSource):
    def __init__(
        self,
        deserializers: Any,
        randomize: bool = True,
        *,
        epoch_size: int = C.io.INFINITELY_REPEAT,
        randomization_window: int | None = None,
        sample_based_randomization_window: bool = True,
        distributed_after: int = C.io.INFINITELY_REPEAT,
        **options: Any,
    ) -> None:
        if distributed_after != C.io.INFINITELY_REPEAT and C.Communicator.num_workers() > 1:
            raise NotImplementedError(
                "A source no longer takes distributed_after. Give it to the distributed learner, "
                "and num_data_partitions and partition_index to next_minibatch."
            )
        if epoch_size == C.io.FULL_DATA_SWEEP:
            options["max_sweeps"] = 1
        elif epoch_size != C.io.INFINITELY_REPEAT:
            options["max_samples"] = epoch_size
        if randomization_window and randomize:
            unit = "samples" if sample_based_randomization_window else "chunks"
            options["randomization_window_in_chunks"] = 0
            options[f"randomization_window_in_{unit}"] = randomization_window
        given = deserializers if isinstance(deserializers, list | tuple) else [deserializers]
        made = [x.made() if isinstance(x, ImageDeserializer) else x for x in given]
        super().__init__(made, randomize=randomize, **options)


class ReaderConfig:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.minibatch_source = functools.partial(MinibatchSource, *arguments, **options)


def text_format_minibatch_source(
    path: str,
    stream_configs: Any,
    epoch_size: int = C.io.INFINITELY_REPEAT,
    randomize: bool = True,
    **options: Any,
) -> MinibatchSource:
    streams = {
        x.m_stream_name: C.io.StreamDef(x.m_stream_alias or x.m_stream_name, x.m_dim, x.m_is_sparse)
        for x in stream_configs
    }
    deserializer = C.io.CTFDeserializer(path, streams)
    return MinibatchSource(deserializer, randomize, epoch_size=epoch_size, **options)


_SESSION_NAMES = {
    "training_minibatch_source": "mb_source",
    "mb_size_schedule": "mb_size",
    "model_inputs_to_mb_source_mapping": "model_inputs_to_streams",
    "var_to_stream": "model_inputs_to_streams",
    "max_training_samples": "max_samples",
}
_CHECKPOINT_NAMES = {
    "checkpoint_filename": "filename",
    "checkpoint_frequency": "frequency",
    "save_all_checkpoints": "preserve_all",
    "restore": "restore",
}
_VALIDATION_NAMES = {
    "cv_source": "minibatch_source",
    "cv_frequency": "frequency",
    "cv_mb_size_schedule": "minibatch_size",
}


def training_session(*arguments: Any, progress_printer: Any = None, **options: Any) -> Any:
    def taken(names: Mapping[str, str]) -> dict[str, Any]:
        return {new: options.pop(old) for old, new in names.items() if old in options}

    if arguments and not isinstance(arguments[0], C.Trainer):
        options |= dict(zip(("mb_source", "trainer", "mb_size"), arguments))
        if arguments[3:]:
            raise TypeError("Pass the arguments of training_session after the third by name.")
        arguments = ()
    options |= taken(_SESSION_NAMES)
    if (checkpoint := taken(_CHECKPOINT_NAMES)).get("filename"):
        options["checkpoint_config"] = C.CheckpointConfig(**checkpoint)
    if (validation := taken(_VALIDATION_NAMES)).get("minibatch_source"):
        options["cv_config"] = C.CrossValidationConfig(**validation)
    if progress_printer:
        trainer = arguments[0] if arguments else options["trainer"]
        trainer.report_to(progress_printer)
    return C.train.training_session(*arguments, **options)

"""The layer protocol, and the layers that know neither space nor time.

A layer makes its parts in a fixed order, because that order numbers the names in weight files.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon.axis import assert_no_shadow_axes, shadow_axes_map
from ngraph.frontends.neon.graph import SubGraph
from ngraph.frontends.neon.initializer import ConstantInit
from ngraph.frontends.neon.utils import get_function_or_class_name
from ngraph.op_graph._batch_norm import batch_norm, normalize
from ngraph.op_graph._elementwise import DropoutOp, StreamOp
from ngraph.op_graph.axes import IncompatibleAxesError

LABELS = {"weight": "weight", "bias": "bias"}


def parameter(name: str, axes: Any, init: Any, kind: str = "weight") -> Any:
    return ng.variable(axes, initial_value=init, metadata={"label": LABELS[kind]}).named(name)


class Layer(SubGraph):
    """A function from op to op. It makes its weights on the first call, and reuses them after."""

    inference_mode = False
    metadata: ClassVar[dict[str, Any]] = {}

    def __init__(self, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(name=name, **kwargs)

    def __call__(self, in_obj: Any, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __call__(in_obj).")

    @property
    def initialized(self) -> bool:
        return bool(self.ops)

    @staticmethod
    @contextmanager
    def inference_mode_on() -> Iterator[None]:
        """Layers called inside use their running statistics, and drop nothing out."""
        before, Layer.inference_mode = Layer.inference_mode, True
        try:
            with ng.metadata(mode="inference"):
                yield
        finally:
            Layer.inference_mode = before


class Preprocess(Layer):
    """Any function of an op, as a layer."""

    def __init__(self, functor: Callable[[Any], Any], **kwargs: Any) -> None:
        super().__init__(**{"name": get_function_or_class_name(functor)} | kwargs)
        self.functor = functor

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        return self.functor(in_obj)


class Activation(Layer):
    def __init__(self, transform: Callable[[Any], Any] | None, **kwargs: Any) -> None:
        super().__init__(**{"name": get_function_or_class_name(transform)} | kwargs)
        self.transform = transform

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        return in_obj if self.transform is None else self.transform(in_obj)


def cast_tuple(x: Any) -> tuple[Any, ...]:
    return tuple(x) if isinstance(x, Iterable) else (x,)


def infer_axes(nout: Any = None, axes: Any = None) -> ng.Axes:
    """A layer's output axes, from their lengths or from the axes themselves."""
    if (nout is None) == (axes is None):
        raise refuse(f"A layer got nout={nout} and axes={axes}.", fix="Give exactly one of them.")
    axes = ng.make_axes(map(ng.make_axis, cast_tuple(nout)) if axes is None else axes)
    if None in axes.lengths:
        raise refuse(f"A layer's output has the axes ({axes}).", fix="Set their lengths first.")
    return axes


class Linear(Layer):
    """Maps the feature axes, or all but `keep_axes`, to new ones."""

    def __init__(
        self, init: Any, nout: Any = None, axes: Any = None, keep_axes: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.init, self.axes, self.W = init, infer_axes(nout, axes), None
        self.axes_map = shadow_axes_map(self.axes)
        self.keep_axes = None if keep_axes is None else ng.make_axes(keep_axes)
        assert_no_shadow_axes(self.axes | self.keep_axes, "axes of a Linear layer")
        if both := self.axes - self._inputs(self.axes):
            fix = "Name only new feature axes, or list the axes to pass through in keep_axes."
            problem = f"A Linear layer cannot both keep and make ({both})."
            raise refuse(problem, fix=fix, kind=IncompatibleAxesError)

    def _inputs(self, axes: ng.Axes) -> ng.Axes:
        return axes.feature_axes() if self.keep_axes is None else axes - self.keep_axes

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, reuse: bool = True) -> Any:
        outputs = ng.make_axes(list(self.axes_map))
        if self.W is None or not reuse:
            self.W = parameter("W", outputs + self._inputs(in_obj.axes), self.init)
        if absent := self.W.axes - outputs - in_obj.axes:
            fix = "Give the input the axes of the layer's first call, with ng.cast_axes."
            problem = f"The layer {self.name} was made for inputs with ({absent})."
            raise refuse(problem, [in_obj], fix, IncompatibleAxesError)
        return ng.map_roles(ng.dot(self.W, in_obj), self.axes_map)


class Bias(Layer):
    """Adds a number for each feature, or if `shared` for each channel."""

    def __init__(self, init: Any, shared: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.init, self.shared, self.W = ConstantInit(0) if init is None else init, shared, None

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        if self.W is None:
            axes = (self.shared and in_obj.axes.channel_axis()) or in_obj.axes.feature_axes()
            self.W = parameter("bias", axes, self.init, "bias")
        return in_obj + self.W


class BatchNorm(Layer):
    """Standardises each channel, or without channels each feature. Those axes come out first."""

    def __init__(
        self,
        rho: float = 0.9,
        eps: float = 1e-3,
        init_gamma: Any = 1.0,
        init_beta: Any = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.init_rho, self.eps, self.init_gamma, self.init_beta = rho, eps, init_gamma, init_beta
        self.rho: Any = None
        self.gamma: Any = None
        self.beta: Any = None
        self.gmean: Any = None
        self.gvar: Any = None

    def _decay(self) -> Any:
        if self.rho is None:
            self.rho = ng.persistent_tensor((), initial_value=self.init_rho).named("rho")
        return self.rho

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        axes = ng.make_axes(in_obj.axes.channel_axis() or in_obj.axes.feature_axes())
        if self.gamma is None:
            self.gvar = ng.persistent_tensor(axes, initial_value=1).named("gvar")
            self.gmean = ng.persistent_tensor(axes, initial_value=0).named("gmean")
            self.gamma = parameter("gamma", axes, self.init_gamma)
            self.beta = parameter("beta", axes, self.init_beta, "bias")
        if set(axes) != set(self.gamma.axes):
            problem = f"The layer {self.name} was made for the features ({self.gamma.axes})."
            raise refuse(problem, [in_obj], "Make another for this input.", IncompatibleAxesError)
        rho, others = self._decay(), in_obj.axes - axes
        if axes.channel_axis() is None:
            others = ng.make_axes(others.recurrent_axis()) | others
        x = ng.axes_with_order(in_obj, axes + others)
        if not Layer.inference_mode:
            return self._with_batch_statistics(x, rho)
        y = normalize(x, self.gamma, self.beta, self.gmean, self.gvar, self.eps)
        y.in_training = functools.partial(self._with_batch_statistics, x, rho)
        return y

    def _with_batch_statistics(self, x: Any, rho: Any) -> Any:
        y, *found = batch_norm(x, self.gamma, self.beta, self.eps)
        pairs = zip((self.gmean, self.gvar), found)
        return ng.sequential(
            [*(ng.assign(old, old * rho + new * (1 - rho)) for old, new in pairs), y]
        )

    @SubGraph.scope_op_creation
    def set_tuning_iteration(self, batch_index: Any) -> Any:
        """An op that sets rho so that the statistics become the plain mean over the batches."""
        rho = ng.divide(batch_index, batch_index + 1.0)
        return ng.sequential([ng.assign(self._decay(), rho), rho])


def normalizer(choice: Any, bias_init: Any = None) -> BatchNorm | None:
    """The layer that a `batch_norm` argument stands for."""
    if choice and bias_init is not None:
        raise refuse("Batch normalization would cancel the bias.", fix="Leave out bias_init.")
    return choice if isinstance(choice, BatchNorm) else BatchNorm() if choice else None


class Affine(Layer):
    """`Linear`, then a bias or batch normalization, then an activation."""

    def __init__(
        self,
        weight_init: Any,
        nout: Any = None,
        bias_init: Any = None,
        activation: Any = None,
        batch_norm: Any = False,
        axes: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.weight_init, self.nout, self.bias_init = weight_init, nout, bias_init
        self.activation, self.batch_norm = activation, batch_norm
        self.linear = Linear(weight_init, nout, axes)
        self.bias: Any = None if batch_norm else Bias(bias_init)
        self.batch_norm_layer = normalizer(batch_norm, bias_init)
        self.activation_layer = Activation(activation)

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        return self.activation_layer((self.batch_norm_layer or self.bias)(self.linear(in_obj)))


class Dropout(Layer):
    """Keeps each element with the chance `keep`. `mask` is one at those that are kept.

    Training does not rescale. Inference multiplies by `keep`.
    """

    def __init__(self, keep: Any = 0.5, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if not isinstance(keep, ng.Op) and not 0 <= keep <= 1:
            raise refuse(f"Dropout cannot keep a share of {keep}.", fix="Give one from 0 to 1.")
        self.keep = keep
        self.mask: Any = None

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        if Layer.inference_mode:
            y = in_obj * self.keep
            y.in_training = functools.partial(self._dropped, in_obj)
            return y
        rate, stream = 1 - self.keep, StreamOp()
        self.mask = DropoutOp(ng.constant(1, in_obj.axes), rate, stream)
        return DropoutOp(in_obj, rate, stream)

    def _dropped(self, x: Any) -> Any:
        return DropoutOp(x, 1 - self.keep, StreamOp())


class LookupTable(Layer):
    """An embedding, along a new first axis F. The entry `pad_idx` is zero and stays so."""

    def __init__(
        self,
        vocab_size: int,
        embed_dim: int,
        init: Any,
        update: bool = True,
        pad_idx: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocab_size, self.embed_dim, self.init = vocab_size, embed_dim, init
        self.update, self.pad_idx = update, pad_idx
        self.lut_v_axis, self.lut_f_axis = (
            ng.make_axis(vocab_size, "V"),
            ng.make_axis(embed_dim, "F"),
        )
        self.w_axes = self.lut_v_axis + self.lut_f_axis
        self.W: Any = None

    def lut_init(self, axes: ng.Axes, pad_word_axis: Any, pad_idx: int | None) -> np.ndarray:
        table = np.empty(axes.lengths, np.float32)
        table[...] = self.init(axes) if callable(self.init) else self.init
        if pad_idx is not None:
            np.moveaxis(table, axes.index(pad_word_axis), 0)[pad_idx] = 0
        return table

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any) -> Any:
        if self.W is None:
            start = self.lut_init(self.w_axes, self.lut_v_axis, self.pad_idx)
            self.W = parameter("LutW", self.w_axes, start)
            self.W.is_trainable = bool(self.update)
        own = in_obj.axes
        axes = own.feature_axes() | own.recurrent_axis() | own
        words = ng.flatten(ng.axes_with_order(in_obj, axes))
        rows = ng.lookuptable(
            self.W, words, words.axes + self.lut_f_axis, self.update, self.pad_idx
        )
        return ng.axes_with_order(
            ng.unflatten(rows, axes + self.lut_f_axis), self.lut_f_axis + axes
        )

"""The methods by which a function is evaluated, differentiated, trained and tested."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cntk._graph import edit
from cntk._graph.primitive import Primitive
from cntk._run import timing
from cntk._run.plan import Executor
from cntk.ops import _evaluate
from cntk.variables import Variable


def print_times() -> None:
    if timing.records:
        print("Nodes are fused, so these are the times of whole programs.")
        print(timing.report(), end="")


class RunningMixin:
    _primitive: Primitive
    _executor: Executor | None = None

    if TYPE_CHECKING:

        @property
        def outputs(self) -> tuple[Variable, ...]: ...

        @property
        def output(self) -> Variable: ...

    def _run(self) -> Executor:
        if self._executor is None:
            self._executor = Executor(self._primitive)
        return self._executor

    def eval(
        self, arguments: Any = None, outputs: Any = None, device: Any = None, as_numpy: bool = True
    ) -> Any:
        """Compute the outputs, in inference mode.

        `arguments` maps variables or their names to data, or is the data for the only argument.
        A pair `(arguments, starts)` lets recurrences go on from the last call where `starts` is
        False. One output gives an array, or a list of arrays for sequences; several give a dict.

        >>> x = C.input_variable(2)
        >>> (x * 10).eval({x: [[1, 2]]}).tolist()
        [[10.0, 20.0]]
        """
        executor = self._executor or self._run()
        last = executor.last if outputs is None and as_numpy else None
        if last and (arrays := last.bind(arguments)) is not None:
            return last.run(arrays)[0]
        wanted = {x: x for x in self.outputs} if outputs is None else _evaluate.keyed(outputs)
        return _evaluate.unwrapped(_evaluate.evaluate(executor, arguments, wanted, as_numpy))

    def forward(
        self,
        arguments: Any,
        outputs: Any = None,
        keep_for_backward: Any = None,
        device: Any = None,
        as_numpy: bool = True,
    ) -> Any:
        """Like `eval`, but returns `(state, values)`.

        With `keep_for_backward` it runs in training mode, and the state is for `backward`.
        """
        wanted = _evaluate.keyed(self.outputs if outputs is None else outputs)
        kept = _evaluate.keyed(() if keep_for_backward is None else keep_for_backward).values()
        if kept:
            return _evaluate.forward(self._run(), arguments, wanted, kept, as_numpy)
        return None, _evaluate.evaluate(self._run(), arguments, wanted, as_numpy)

    def backward(
        self, state: Any, root_gradients: Any, variables: Any, as_numpy: bool = True
    ) -> Any:
        """The gradients for `variables`, given those of the outputs that `forward` kept."""
        if not isinstance(root_gradients, Mapping):
            root_gradients = {self.output: root_gradients}
        return _evaluate.backward(state, root_gradients, _evaluate.keyed(variables), as_numpy)

    def grad(
        self,
        at: Any,
        wrt: Any = None,
        outputs: Any = None,
        device: Any = None,
        as_numpy: bool = True,
        grad_root: Any = None,
    ) -> Any:
        """The gradient of the output's sum over all elements and samples, in training mode.

        `wrt` defaults to the arguments that need a gradient. One variable gives an array and
        several give a dict. With `outputs` the result is `(gradients, values)`.

        >>> x = C.input_variable(2, needs_gradient=True)
        >>> C.square(x).grad({x: [[1, 3]]}).tolist()
        [[2.0, 6.0]]
        """
        if grad_root is None and len(self.outputs) != 1:
            raise ValueError("This function has several outputs. Choose one with grad_root.")
        (root,) = _evaluate.keyed(self.output if grad_root is None else grad_root).values()
        if wrt is None:
            wrt = [x for x in edit.open_arguments(self._primitive) if x.needs_gradient]
        points, shown = _evaluate.keyed(wrt), _evaluate.keyed(() if outputs is None else outputs)
        if not points:
            raise ValueError("Nothing needs a gradient. Pass wrt, or use needs_gradient=True.")
        slopes, values = _evaluate.gradients(self._run(), at, root, points, shown, as_numpy)
        found = _evaluate.unwrapped(slopes)
        return found if not shown else (found, _evaluate.unwrapped(values))

    def print_node_timing(self) -> None:
        """Print the times of the programs that have run since `set_node_timing(True)`."""
        print_times()

    def train(
        self: Any,
        minibatch_source: Any,
        minibatch_size: Any = 32,
        streams: Any = None,
        model_inputs_to_streams: Any = None,
        parameter_learners: Sequence[Any] = [],
        callbacks: Sequence[Any] = [],
        progress_frequency: Any = None,
        max_epochs: int | None = None,
        epoch_size: int | None = None,
        max_samples: int | None = None,
    ) -> Any:
        """Minimise this criterion, whose outputs are a loss and perhaps a metric.

        The source is a minibatch source or a tuple of arrays. `callbacks` takes progress writers
        and the configurations of `training_session`. Returns a record of `updates`,
        `epoch_summaries` and `test_summary`.
        """
        from cntk.train import _loops

        source = _loops.source_and_map(self, minibatch_source, streams, model_inputs_to_streams)
        limits = max_epochs, epoch_size, max_samples
        return _loops.train(
            self,
            *source,
            minibatch_size,
            parameter_learners,
            callbacks,
            progress_frequency,
            *limits,
        )

    def test(
        self: Any,
        minibatch_source: Any,
        minibatch_size: Any = 32,
        streams: Any = None,
        model_inputs_to_streams: Any = None,
        callbacks: Any = None,
    ) -> Any:
        """Average this criterion's last output over a source. Returns `metric` and `samples`."""
        from cntk.train import _loops

        source = _loops.source_and_map(self, minibatch_source, streams, model_inputs_to_streams, 1)
        return _loops.test(self, *source, minibatch_size, callbacks or [])

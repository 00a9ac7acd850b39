"""A graph that can be evaluated, differentiated, composed, copied and saved."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any, ClassVar

from cntk._base import state
from cntk._graph import edit, search
from cntk._graph.attributes import settled_attributes, shown
from cntk._graph.primitive import Primitive, leaves
from cntk._graph.signatures import TypeSpec, arguments_text, as_type, results_text, type_of
from cntk.default_options import get_global_option
from cntk.ops._define import Signature, define, map_function_arguments, under_construction
from cntk.ops._files import FilesMixin
from cntk.ops._running import RunningMixin
from cntk.tensor import TensorOpsMixin
from cntk.variables import Stored, Variable


class CloneMethod(Enum):
    """What a copy does with parameters: use the same ones, copy them, or make them constants."""

    share = "share"
    clone = "clone"
    freeze = "freeze"


class Function(TensorOpsMixin, FilesMixin, RunningMixin):
    """A computation with inputs and outputs. Every operator and layer returns one.

    As a decorator it turns a Python function into a graph with the same arguments:

    >>> @C.Function
    ... def gap(a, b):
    ...     return C.abs(b - a)
    >>> gap(C.constant([1, 5]), C.constant(3)).eval().tolist()
    [2.0, 2.0]
    """

    max_num_outputs = 64
    _renaming_allowed: ClassVar[bool] = False

    _composite: bool  # the whole graph under the primitive, and not just the primitive
    _name: str
    _uid: str = ""

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        if cls is not Function:
            return super().__new__(cls)
        if len(args) != 1 or not callable(args[0]):
            raise TypeError("Function takes one Python function. Use it as @C.Function.")
        if isinstance(args[0], Function) and kwargs:
            raise TypeError(f"{list(kwargs)} cannot be set on a graph. Use C.alias or C.as_block.")
        return args[0] if isinstance(args[0], Function) else define(args[0], **kwargs)

    def __copy__(self) -> Function:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    @staticmethod
    def _wrap(primitive: Primitive, composite: bool = True, name: str | None = None) -> Function:
        function = object.__new__(Function)
        function._primitive, function._composite = primitive, composite
        function._name = primitive.name if name is None else name
        return function

    def _whole(self, name: str = "") -> Function:
        """The graph under this node."""
        if self._composite and not name:
            return self
        return Function._wrap(self._primitive, name=name or self.name)

    @staticmethod
    def with_signature(*args: Any, **kwargs: Any) -> Callable[[Callable[..., Any]], Function]:
        """A decorator like `Function` that also gives the arguments these types."""
        return lambda f: Function(Signature(*args, **kwargs)(f))

    # What the function is

    @property
    def name(self) -> str:
        """The name. It can be set once, if there is none."""
        return self._name

    @name.setter
    def name(self, function_name: str) -> None:
        self.set_name(function_name)

    def set_name(self, name: str) -> None:
        """Name a function that has no name."""
        if self._name and not Function._renaming_allowed:
            raise ValueError(f"This function is already called {self._name!r}. Use C.alias.")
        if self._primitive.name == self._name:
            self._primitive.name = self._primitive.function._name = name
        self._name = name

    @property
    def uid(self) -> str:
        """An identifier that is unique in its graph."""
        if self._composite and not self._uid:
            self._uid = state.new_uid("CompositeFunction")
        return self._uid or self._primitive.uid

    @property
    def op_name(self) -> str:
        """The name of a primitive's operation or of a block's kind."""
        p = self._primitive
        return "CompositeFunctionOpName" if self._composite else p.block_op or p.op

    @property
    def is_composite(self) -> bool:
        """Whether this is a whole graph."""
        return self._composite

    @property
    def is_primitive(self) -> bool:
        """Whether this is a single node of a graph."""
        return not self._composite

    @property
    def is_block(self) -> bool:
        """Whether this is a node that stands for an inner graph."""
        return not self._composite and self._primitive.body is not None

    @property
    def root_function(self) -> Function:
        """The node that gives the outputs."""
        return self._primitive.function

    def _body(self) -> Primitive:
        if self._primitive.body is None:
            raise ValueError(f"{self!r} is not a block.")
        return self._primitive.body

    @property
    def block_root(self) -> Function:
        """The last node of a block's inner graph."""
        return self._body().function

    @property
    def block_arguments_mapping(self) -> list[tuple[Variable, Variable]]:
        """Each placeholder of a block's inner graph, with the variable that it stands for."""
        self._body()
        return list(zip(self._primitive.holes, self._primitive.arguments))

    @property
    def attributes(self) -> dict[str, Any]:
        """A copy of a node's settings."""
        return {} if self._composite else shown(settled_attributes(self._primitive))

    def set_attribute(self, name: str, value: Any) -> None:
        """Change the "dropoutRate" or "rngSeed" of a node."""
        p = self._primitive
        if name not in ("dropoutRate", "rngSeed") or name not in p.attributes:
            raise ValueError(
                f"{name!r} cannot be set on {p.block_op or p.op}. Only the dropoutRate and rngSeed "
                "of random nodes can. To reach those inside layers, search with depth=-1."
            )
        if name == "rngSeed":
            p.attributes |= {name: int(value), "rngOffset": 0}
        elif value != p.attributes[name]:
            if not 0 <= value < 1:  # CNTK stores any number
                warnings.warn(f"The dropout rate is {value}. Set one from 0 up to 1.", stacklevel=2)
            state.revise()
            p.attributes[name] = float(value)

    @property
    def custom_attributes(self) -> dict[str, Any]:
        """A dictionary for the user's own notes, which is saved with the model."""
        return self._primitive.custom

    @custom_attributes.setter
    def custom_attributes(self, values: Mapping[str, Any]) -> None:
        self._primitive.custom = dict(values)

    def get_custom_attributes(self) -> dict[str, Any]:
        """The same as `custom_attributes`."""
        return self.custom_attributes

    def reset_custom_attributes(self) -> None:
        """Empty `custom_attributes`."""
        self.custom_attributes = {}

    # Its variables

    def _inputs(self, file_order: bool = False) -> list[Variable]:
        p = self._primitive
        return leaves(p, file_order=file_order) if self._composite else p.operands(file_order)

    @property
    def inputs(self) -> tuple[Variable, ...]:
        """A node's operands, or all the leaves of a graph."""
        return tuple(self._inputs())

    @property
    def arguments(self) -> tuple[Variable, ...]:
        """The inputs that need data, depth first and left to right."""
        inputs = self._inputs(not get_global_option("python_operand_order", True))
        return tuple(dict.fromkeys(x for x in inputs if not isinstance(x, Stored)))

    @property
    def signature(self) -> tuple[Variable, ...]:
        """The arguments that a call supplies."""
        closed = under_construction.get()
        return tuple(x for x in self.arguments if x not in closed)

    @property
    def parameters(self) -> tuple[Any, ...]:
        """The parameters, those of the last layer first."""
        return tuple(dict.fromkeys(x for x in self._inputs(True) if x.is_parameter))

    @property
    def constants(self) -> tuple[Any, ...]:
        """The constants, which include running statistics."""
        return tuple(dict.fromkeys(x for x in self._inputs(True) if x.is_constant))

    @property
    def placeholders(self) -> tuple[Variable, ...]:
        """The placeholders that are still to be replaced."""
        return tuple(dict.fromkeys(x for x in self._inputs(True) if x.is_placeholder))

    @property
    def outputs(self) -> tuple[Variable, ...]:
        """The results."""
        return tuple(self._primitive.outputs)

    @property
    def output(self) -> Variable:
        """The only result."""
        outputs = self._primitive.outputs
        if len(outputs) != 1:
            raise RuntimeError(f"This function has {len(outputs)} outputs. Pick one from .outputs.")
        return outputs[0]

    @property
    def type(self) -> TypeSpec:
        """The type of the only result."""
        return type_of(self.output)

    def __getitem__(self, arg: Any) -> Any:
        """Slice the only output, or pick one of several outputs by its position."""
        outputs = self.outputs
        return outputs[arg] if len(outputs) > 1 else super().__getitem__(arg)

    def find_all_with_name(self, name: str, depth: int = 0) -> list[Any]:
        """The nodes and leaves with this name, down to `depth` levels of blocks (-1 for all)."""
        return search.find_all_with_name(self, name, depth)

    def find_by_name(self, name: str, depth: int = 0) -> Any:
        """The one node or leaf with this name, or None."""
        return search.find_by_name(self, name, depth)

    def __getattr__(self, name: str) -> Any:
        """A member of the only output, such as `shape`, or else the node or leaf of that name."""
        if name.startswith("_") or hasattr(Function, name):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")
        if "_primitive" in vars(self):
            if hasattr(Variable, name) and len(self.outputs) == 1:
                return getattr(self.output, name)
            found = (self.block_root if self.is_block else self).find_by_name(name, depth=1)
            if found is not None:
                return found
        raise AttributeError(
            f"This function has no attribute {name!r}, no single output that has one, "
            "and nothing of that name in its graph."
        )

    def as_string(self, doNotInferOutputs: bool = True) -> str:
        """The operation with its arguments and outputs."""
        title = self.root_function.op_name
        sides = (", ".join(map(repr, side)) for side in (self.arguments, self.outputs))
        return f"{f'Composite({title})' if self._composite else title}: {' -> '.join(sides)}"

    def __repr__(self) -> str:
        return self.as_string()

    def __str__(self) -> str:
        simple = not self._composite or not any(x.is_output for x in self._primitive.inputs)
        title = self.root_function.op_name if simple else "Composite"
        label = f"{self.name}: " if self.name else ""
        return f"{label}{title}({arguments_text(self.signature)}) -> {results_text(self.outputs)}"

    # Composing

    def argument_map(self, *args: Any, **kwargs: Any) -> dict[Variable, Any]:
        """Match the arguments of a call to the function's own."""
        signature = self.signature
        return map_function_arguments(signature, {x.name: x for x in signature}, *args, **kwargs)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Apply to variables, which gives a function sharing the parameters, or to data."""
        given = self.argument_map(*args, **kwargs)
        if any(isinstance(x, Variable | Function) for x in given.values()):
            from cntk.ops._build import variables

            return self.clone(CloneMethod.share, dict(zip(given, variables(list(given.values())))))
        values = self.forward(given)[1]
        return (
            values[self.output] if len(self.outputs) == 1 else tuple(map(values.get, self.outputs))
        )

    def __rshift__(self, other: Any) -> Function:
        """`f >> g` applies `g` to the outputs of `f`. A tuple applies several side by side."""
        if not isinstance(other, tuple):
            return other(*self.outputs)
        from cntk.ops._graph import combine

        outputs = self.outputs if len(self.outputs) > 1 else self.outputs * len(other)
        if len(other) > len(outputs):
            raise ValueError(f"{len(other)} functions cannot take only {len(outputs)} outputs.")
        return combine([g(x) for g, x in zip(other, outputs)])

    def __lshift__(self, other: Any) -> Function:
        """`g << f` applies `g` to the output of `f`."""
        return self(other)

    def clone(self, method: Any, substitutions: Mapping[Any, Any] | None = None) -> Function:
        """A copy of the graph in which some variables are replaced. Other inputs are made anew."""
        name = CloneMethod(method).value
        mapping = {x: x for x in under_construction.get()} | _variable_pairs(substitutions or {})
        root = edit.clone(self._primitive, name, mapping)
        return Function._wrap(root, name=self._name or root.name)

    def replace_placeholders(self, substitutions: Mapping[Any, Any]) -> Function:
        """Fill placeholders in place. Replacing one by a later output closes a recurrence."""
        pairs = _variable_pairs(substitutions)
        known = set(leaves(self._primitive))
        for placeholder in pairs:
            if not placeholder.is_placeholder or placeholder not in known:
                raise ValueError(f"{placeholder} is not a placeholder of this function.")
        edit.substitute(self._primitive, pairs)
        self._executor = None
        return self

    def replace_placeholder(self, substitution: Any) -> Function:
        """Fill the only placeholder in place."""
        found = [x for x in leaves(self._primitive) if x.is_placeholder]
        if len(found) != 1:
            raise RuntimeError(f"There are {len(found)} placeholders. Use replace_placeholders.")
        return self.replace_placeholders({found[0]: substitution})

    def update_signature(self, *arg_types: Any, **kwarg_types: Any) -> None:
        """Turn the arguments into inputs of these types or shapes. None leaves one as it is."""
        from cntk.ops._graph import input_variable

        given = self.argument_map(*arg_types, **kwarg_types)
        typed = {
            x: input_variable(**as_type(t), name=x.name) for x, t in given.items() if t is not None
        }
        edit.substitute(self._primitive, typed)
        self._executor = None

    def declare_args(self, *arg_types: Any) -> None:
        """An older name for `update_signature`."""
        self.update_signature(*arg_types)


def _variable_pairs(substitutions: Mapping[Any, Any]) -> dict[Variable, Variable]:
    pairs: dict[Variable, Variable] = {}
    for pair in substitutions.items():
        for item in pair:
            if item is None:
                raise AttributeError("A substitution holds None. Did find_by_name find nothing?")
            if not isinstance(item, Variable | Function):
                raise TypeError(f"Only variables and functions can be substituted, not {item!r}.")
        old, new = ([x] if isinstance(x, Variable) else x.outputs for x in pair)
        if len(old) != len(new):
            raise ValueError(f"{len(old)} outputs cannot be replaced by {len(new)}.")
        pairs.update(zip(old, new))
    return pairs

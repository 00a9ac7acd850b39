"""User functions for user_functions.py. Loading a saved one imports its class by module name."""

import numpy as np

import cntk as C
from cntk.ops.functions import UserFunction


class Blend(UserFunction):
    """left + share * right, for operands of one shape or a constant on the right."""

    def __init__(self, left, right, share=2.0, name="blend"):
        super(Blend, self).__init__([left, right], name=name)
        self.share = share

    def infer_outputs(self):
        left = self.inputs[0]
        return [C.output_variable(left.shape, left.dtype, left.dynamic_axes)]

    def forward(self, arguments, device=None, outputs_to_retain=None):
        return None, np.asarray(
            np.asarray(arguments[0]) + self.share * np.asarray(arguments[1]), np.float32
        )

    def backward(self, state, root_gradients, variables):
        for variable in variables:
            factor = 1.0 if variable == self.inputs[0] else self.share
            variables[variable] = np.asarray(root_gradients, np.float32) * np.float32(factor)

    def clone(self, cloned_inputs):
        return Blend(cloned_inputs[0], cloned_inputs[1], self.share, self.name)

    def serialize(self):
        return {"share": self.share}

    @staticmethod
    def deserialize(inputs, name, state):
        return Blend(inputs[0], inputs[1], state["share"], name)


class Sign(UserFunction):
    """The sign going forward; going back, the gradient passes where the input is within one."""

    def __init__(self, operand, name="sign"):
        super(Sign, self).__init__([operand], name=name)

    def infer_outputs(self):
        return [
            C.output_variable(
                self.inputs[0].shape, self.inputs[0].dtype, self.inputs[0].dynamic_axes
            )
        ]

    def forward(self, argument, device=None, outputs_to_retain=None):
        return np.abs(argument) <= 1, np.where(argument > 0, 1, -1).astype(np.float32)

    def backward(self, state, root_gradients):
        return root_gradients * state


class BestBoxes(UserFunction):
    """Two outputs, the first with as many rows as there are scores above a threshold."""

    def __init__(self, scores, boxes, threshold):
        super(BestBoxes, self).__init__([scores, boxes, threshold], name="best")

    def infer_outputs(self):
        axes = self.inputs[0].dynamic_axes
        return [
            C.output_variable(
                (C.FreeDimension, 4), np.float32, axes, name="boxes", needs_gradient=False
            ),
            C.output_variable((1,), np.float32, axes, name="count", needs_gradient=False),
        ]

    def forward(self, arguments, outputs, device=None, outputs_to_retain=None):
        kept = arguments[1][0][arguments[0][0] > arguments[2][0]]
        outputs[self.outputs[0]] = np.ascontiguousarray(kept[None])
        outputs[self.outputs[1]] = np.array([[len(kept)]], np.float32)

"""Declaration and validation of node parameters."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.exceptions import InvalidParameterTypeException, InvalidParameterValueException
from rclpy.node import Node
from rclpy.parameter import Parameter

from gaze_ros.errors import InputError, validate_range
from gaze_ros.option_names import use_parameter_names

Settings = TypeVar("Settings")

_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string"}


class ParameterSpec(NamedTuple):
    """The declaration of a node parameter, whose type is that of `default`."""

    default: Any
    description: str
    read_only: bool = False
    """Whether it can be set only at startup."""
    limits: tuple[float, float] | None = None
    """The inclusive minimum and maximum, which the descriptor publishes."""
    load: Callable[[Any], Any] | None = None
    """Converts the value, such as a file name to its content, only when this parameter is set."""

    def create_descriptor(self) -> ParameterDescriptor:
        """Return the descriptor that `ros2 param describe` and rqt show."""
        is_float = isinstance(self.default, float)
        # Static typing would reject `memory:=2`, which users type for 2.0.
        descriptor = ParameterDescriptor(
            description=self.description, read_only=self.read_only, dynamic_typing=is_float
        )
        if self.limits and is_float:
            minimum, maximum = map(float, self.limits)
            descriptor.floating_point_range = [
                FloatingPointRange(from_value=minimum, to_value=maximum)
            ]
        elif self.limits:
            minimum, maximum = map(int, self.limits)
            descriptor.integer_range = [IntegerRange(from_value=minimum, to_value=maximum, step=1)]
        return descriptor

    def parse_value(self, name: str, value: Any) -> Any:
        """Return `value` in this parameter's type, or loaded. An InputError names `name`."""
        value_type = type(self.default)
        if type(value) is not value_type and (value_type, type(value)) != (float, int):
            raise InputError(f"{name} is {value!r}; it must be {_TYPE_NAMES[value_type]}")
        # rclpy applies a floating-point range to neither an integer nor NaN.
        if self.limits:
            validate_range(name, value, *self.limits)
        return (self.load or value_type)(value)


class Parameters(Generic[Settings]):
    """Declares `specs` on `node`, and keeps `current` equal to `create_settings(**values)`.

    `create_settings` may raise InputError to reject the values, and `current` is then unchanged.
    """

    def __init__(
        self,
        node: Node,
        specs: Mapping[str, ParameterSpec],
        create_settings: Callable[..., Settings],
    ) -> None:
        use_parameter_names()
        self._specs = specs
        self._create_settings = create_settings
        self._values = {name: _declare_parameter(node, name, spec) for name, spec in specs.items()}
        self.current = create_settings(**self._values)
        node.add_on_set_parameters_callback(self._on_set_parameters)

    def _on_set_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        values = dict(self._values)
        try:
            for parameter in parameters:
                if spec := self._specs.get(parameter.name):
                    values[parameter.name] = spec.parse_value(parameter.name, parameter.value)
            self.current = self._create_settings(**values)
        except (InputError, OSError) as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._values = values
        return SetParametersResult(successful=True)


def _declare_parameter(node: Node, name: str, spec: ParameterSpec) -> Any:
    try:
        parameter = node.declare_parameter(name, spec.default, spec.create_descriptor())
    except InvalidParameterTypeException as error:
        raise InputError(f"{name} must be {_TYPE_NAMES[type(spec.default)]}: {error}") from error
    except InvalidParameterValueException as error:
        raise InputError(error.args[0]) from error
    return spec.parse_value(name, parameter.value)

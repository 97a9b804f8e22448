"""Shared groups of options. A group is a function whose parameters are Typer options."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Command = Callable[..., None]


def with_options(group: Callable[..., object], parameter_name: str | None = None) -> Callable[[Command], Command]:
    """Return a decorator that adds the options of `group` to a command.

    They replace the command's parameter `parameter_name`, which receives the result of `group`. Without
    `parameter_name` they are appended, and `group` is called for its side effect.
    """
    group_parameters = inspect.signature(group).parameters

    def decorate_command(command: Command) -> Command:
        command_parameters = inspect.signature(command).parameters
        parameters = [*command_parameters.values()]
        index = [*command_parameters].index(parameter_name) if parameter_name else len(parameters)
        parameters[index : index + 1] = group_parameters.values()

        @functools.wraps(command)
        def run_command(**arguments: Any) -> None:
            result = group(**{name: arguments.pop(name) for name in group_parameters})
            if parameter_name:
                arguments[parameter_name] = result
            command(**arguments)

        set_signature(run_command, parameters)
        return run_command

    return decorate_command


def set_signature(function: Callable[..., object], parameters: list[inspect.Parameter]) -> None:
    """Declare `parameters` as the keyword-only parameters of `function`, from which Typer derives its options."""
    signature = inspect.Signature([parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters])
    function.__signature__ = signature  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}

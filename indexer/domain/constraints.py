"""Validates an argument against a type annotated with `msgspec.Meta`, and states the violated constraint."""

from typing import Any

import msgspec

from indexer.domain.errors import InputError
from indexer.domain.values import format_value


def validate_argument(name: str, value: object, annotation: Any) -> Any:
    """Return `value` converted to `annotation`. Raise `InputError` with the name, the constraint and the value."""
    if isinstance(value, float):
        value = float(value)  # msgspec rejects subclasses, such as NumPy's.
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        actual = f"{len(value):,} items" if isinstance(value, dict | list) else format_value(value)
        raise InputError(f"{name} must be {_describe_constraint(annotation)}, got {actual}.") from None


def _describe_constraint(annotation: Any) -> str:
    from msgspec import inspect

    def describe(info: inspect.Type) -> str:
        match info:
            case inspect.Metadata(type=inner):
                return describe(inner)
            case inspect.UnionType(types=types):
                return " or ".join(describe(member) for member in types if not isinstance(member, inspect.NoneType))
            case inspect.IntType(ge=int(minimum), le=int(maximum)):
                return f"an integer from {minimum:,} to {maximum:,}"
            case inspect.FloatType(ge=int() | float() as minimum, le=int() | float() as maximum):
                return f"a number from {minimum:,.15g} to {maximum:,.15g}"
            case inspect.LiteralType(values=values):
                return f"one of {', '.join(map(str, values))}"
            case inspect.BoolType():
                return "True or False"
            case inspect.StrType(max_length=max_length):
                return f"a string of at most {max_length:,} characters" if max_length else "a string"
            case inspect.ListType(max_length=int(max_length)):
                return f"a list of at most {max_length:,} items"
            case inspect.DictType(key_type=key_type, max_length=int(max_length)):
                return f"a dict of at most {max_length:,} items, each key {describe(key_type)}"
        raise TypeError(f"annotation must be a bounded number, string or collection, got {annotation!r}.")

    return describe(inspect.type_info(annotation))

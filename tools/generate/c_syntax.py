"""Writes the model's types and functions as C."""

from .model import Function, Parameter, Type

WIDTH = 100


def declare(type_: Type, name: str = "") -> str:
    """Such as `const char* name`. Without a name, the type alone."""
    if type_.name:
        words = ["const" * type_.const, "struct" * (type_.kind == "opaque"), type_.name, name]
    elif type_.to:
        words = [f"{declare(type_.to)}*", "const" * type_.const, name]
    else:
        assert type_.result
        words = [declare(type_.result), f"(*{name})({', '.join(_each(type_.parameters))})"]
    return " ".join(filter(None, words))


def prototype(function: Function) -> str:
    """Wrapped between parameters, as the headers are."""
    opening = f"{declare(function.result, function.name)}("
    *others, last = _each(function.parameters)
    first, *rest = [*(f"{each}," for each in others), f"{last});"]
    lines = [opening + first]
    for each in rest:
        if len(lines[-1]) + len(each) < WIDTH:
            lines[-1] += f" {each}"
        else:
            lines.append(" " * len(opening) + each)
    return "\n".join(lines)


def _each(parameters: tuple[Parameter, ...]) -> list[str]:
    return [declare(each.type, each.name) for each in parameters] or ["void"]

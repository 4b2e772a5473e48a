"""Prints all that a program can name in the libsched package that Python finds, a fact a line."""

import enum
import inspect

import libsched


def describe(path, thing):
    yield path
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        for place, each in enumerate(inspect.signature(thing).parameters.values()):
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
                yield f"{path} takes {each.name} in place {place}"
            if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
                yield f"{path} takes {each.name} by name"
            if each.default is not each.empty:
                yield f"{path} does without {each.name}"
    elif isinstance(thing, enum.Enum):
        yield f"{path} is {thing.value}"


def describe_class(path, kind):
    for base in kind.__mro__:
        if not base.__name__.startswith("_"):
            yield f"{path} is a {base.__name__}"
        fields = vars(base).get("__annotations__", ())
        yield from (f"{path}.{name}" for name in fields if not name.startswith("_"))
    for name, member in inspect.getmembers(kind):
        if name == "__init__" or not name.startswith("_"):
            yield from describe(f"{path}.{name}", member)


for name in libsched.__all__:
    thing = getattr(libsched, name)
    print(*describe(name, thing), sep="\n")
    if inspect.isclass(thing):
        print(*describe_class(name, thing), sep="\n")

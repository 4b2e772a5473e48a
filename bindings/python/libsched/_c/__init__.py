"""Loads the C library. What is declared here is checked against the headers by test_abi.py."""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Callable
from types import ModuleType
from typing import Any

from .signatures import SIGNATURES


def _load(loader: type[ctypes.CDLL]) -> Any:
    bundled = os.path.join(os.path.dirname(os.path.dirname(__file__)), "libsched.so.0")
    path = os.environ.get("LSCHED_LIBRARY") or bundled
    functions = ModuleType(__name__)  # Of all objects, the fastest in which to look up a name.
    try:
        library = loader(path)
        for name, (result, *parameters) in SIGNATURES.items():
            function = vars(functions)[name] = getattr(library, name)
            function.restype, function.argtypes = result, parameters
    except (OSError, AttributeError) as error:
        raise ImportError(
            f"cannot use the C library: {error}. Install the package with pip, "
            "or set LSCHED_LIBRARY to a libsched.so of the same version."
        ) from None
    return functions


#: For calls that only compute. They keep the GIL, as handing it over costs more than they do.
lib = _load(ctypes.PyDLL)

#: For calls that start or wait for processes. Other threads run meanwhile.
blocking_lib = _load(ctypes.CDLL)


def layout(record: Any, names: str) -> struct.Struct:
    """A packer of some fields of a struct, given in their order. The others are zero, or skipped.

    It is several times faster than setting or reading ctypes fields one by one. Pointers are
    addresses, and embedded structs are bytes.
    """
    types = dict(record._fields_)
    codes, end = "=", 0
    for name in names.split():
        field = getattr(record, name)
        if issubclass(types[name], ctypes.Structure):
            code = f"{field.size}s"
        else:
            code = {4: "i", 8: "q"}[field.size]
            signed = types[name] in (ctypes.c_int32, ctypes.c_int64)
            code = code if signed else code.upper()
        codes += f"{field.offset - end}x{code}"
        end = field.offset + field.size
    return struct.Struct(f"{codes}{ctypes.sizeof(record) - end}x")


def listing(element: Any, call: Callable[..., object], expected: int = 4) -> list[Any]:
    """Everything that a C list call has. `call` takes its last arguments, from the array on."""
    sizes = [ctypes.sizeof(element)] if issubclass(element, ctypes.Structure) else []
    count = ctypes.c_size_t(expected)
    while True:
        capacity = 1 << count.value.bit_length()  # ctypes makes a type for each length.
        array = (element * capacity)()
        call(array, *sizes, capacity, count)
        if count.value <= capacity:
            return list(array[: count.value])

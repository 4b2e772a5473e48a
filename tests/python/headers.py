"""Finds out what the public headers declare, and spells it as the bindings should."""

import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"
COMPILER = [*shlex.split(os.environ.get("CC", "cc")), "-std=c11", f"-I{INCLUDE}", "-xc", "-"]
INCLUDE_ALL = "".join(
    f"#include <libsched/{path.name}>\n" for path in sorted(INCLUDE.glob("libsched/*.h"))
)


def _preprocess(*flags):
    command = [*COMPILER, "-E", *flags]
    return subprocess.check_output(command, input=INCLUDE_ALL, text=True)


def evaluate(expressions):
    """The value of each C expression, as the compiler sees it."""
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    source = f"#include <stdio.h>\n{INCLUDE_ALL}int main(void) {{\n{prints}}}\n"
    with tempfile.TemporaryDirectory() as folder:
        command = [*COMPILER, "-o", f"{folder}/facts"]
        subprocess.run(command, input=source, text=True, check=True)
        return [int(line) for line in subprocess.check_output(f"{folder}/facts").split()]


def _declaration(text):
    """Splits "const char *names[4]" into the name and the ctypes spelling of its type."""
    callback = re.fullmatch(r"(.*?)\(\*(\w+)\)\((.*)\)", text)
    if callback:
        types = [_declaration(callback[1] + " result")[1], *_parameters(callback[3])]
        return callback[2], f"CFUNCTYPE({', '.join(types)})"
    parts = re.fullmatch(r"(\w+)([ *]+)(\w+)(?:\[(.*)\])?", re.sub(r"\bconst\b ?", "", text))
    base, stars = parts[1], parts[2].count("*")
    if base in ("char", "void") and stars:
        spelling, stars = f"c_{base}_p", stars - 1
    elif base.startswith("lsched"):
        spelling = "c_int" if base == "lsched_status" else base
    else:
        spelling = {"void": "None", "size_t": "c_size_t"}.get(base, f"c_{base.removesuffix('_t')}")
    spelling = "POINTER(" * stars + spelling + ")" * stars
    return parts[3], f"{spelling} * {parts[4]}" if parts[4] else spelling


def _parameters(text):
    return [] if text == "void" else [_declaration(part.strip())[1] for part in text.split(",")]


_TEXT = " ".join(_preprocess("-P").split())

#: Struct name -> field name -> type.
STRUCTS = {
    name: dict(_declaration(field.strip()) for field in body.split(";")[:-1])
    for name, body in re.findall(r"struct (lsched\w*) \{(.*?)\}", _TEXT)
}

#: Function name -> types of the result and the parameters.
FUNCTIONS = {
    name: [_declaration(result + name)[1], *_parameters(parameters.strip())]
    for result, name, parameters in re.findall(
        r'"default"\)\)\) ([\w *]+?)(lsched_\w+)\((.*?)\);', _TEXT
    )
}

#: Enum name -> the names of its members.
ENUMS = {
    name: re.findall(r"(?:^|,) (LSCHED_\w+)", body)
    for name, body in re.findall(r"enum (lsched\w*) \{(.*?)\}", _TEXT)
}

MACROS = sorted(set(re.findall(r"#define (LSCHED_\w+) ", _preprocess("-dM"))) - {"LSCHED_API"})

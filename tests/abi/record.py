"""Writes lib/libsched.map and pins.txt from the public headers. Run it through .ci/abi.

With `--since COMMIT` it writes nothing, and fails if they take anything from that commit's.
"""

import re
import subprocess
import sys
from pathlib import Path

import headers

HERE = Path(__file__).resolve().parent
MAP = HERE.parents[1] / "lib/libsched.map"
PINS = HERE / "pins.txt"

SIZED = {name for name, fields in headers.STRUCTS.items() if next(iter(fields)) == "size"}


def measure():
    """Name -> (size,) for a struct, (offset, type) for a field and (value,) for a constant."""
    facts = {}
    for name, fields in sorted(headers.STRUCTS.items()):
        facts[name] = [f"sizeof({name})"]
        for field, kind in fields.items():
            facts[f"{name}.{field}"] = [f"offsetof({name}, {field})", kind]
    constants = [member for members in headers.ENUMS.values() for member in members]
    constants += [macro for macro in headers.MACROS if not macro.startswith("LSCHED_VERSION")]
    facts.update({name: [name] for name in sorted(constants)})
    numbers = headers.evaluate(expression for expression, *_ in facts.values())
    return {name: (number, *facts[name][1:]) for name, number in zip(facts, numbers)}


def read(path, commit):
    if commit is None:
        return path.read_text()
    command = ["git", "show", f"{commit}:./{path.name}"]
    return subprocess.check_output(command, cwd=path.parent, text=True)


def read_pins(commit=None):
    rows = [line.split(" ", 2) for line in read(PINS, commit).splitlines() if line[0] != "#"]
    return {name: (int(number), *kind) for name, number, *kind in rows}


def breaks(pins, facts):
    """The changes that a program built against the pins would notice."""
    found = []
    for name, pinned in pins.items():
        now = facts.get(name)
        if now != pinned and not (now and name in SIZED and now > pinned):
            found.append(f"{name} was {pinned} and is {now or 'gone'}")
    return found


def read_map(commit=None):
    """Version -> its functions, oldest first."""
    nodes = re.findall(r"(LIBSCHED_[\d.]+) \{(.*?)\}", read(MAP, commit), re.DOTALL)
    return {version: re.findall(r"(lsched_\w+);", body) for version, body in nodes}


def write_map():
    """Functions keep their version, and new ones get that of the headers."""
    nodes = {
        version: [name for name in names if name in headers.FUNCTIONS]
        for version, names in read_map().items()
    }
    new = headers.FUNCTIONS.keys() - {name for names in nodes.values() for name in names}
    if new:
        major, minor = headers.evaluate(["LSCHED_VERSION_MAJOR", "LSCHED_VERSION_MINOR"])
        nodes.setdefault(f"LIBSCHED_{major}.{minor}", []).extend(new)

    text = (
        "/* Every export, under the version that brought it. `.ci/abi --refresh` writes this. */\n"
    )
    parent = None
    for version, names in nodes.items():
        text += f"{version} {{\nglobal:\n" + "".join(f"    {name};\n" for name in sorted(names))
        text += f"}} {parent};\n" if parent else "local:\n    *;\n};\n"
        parent = version
    MAP.write_text(text)


def write_pins(facts):
    PINS.write_text(
        "# On 64-bit systems: STRUCT SIZE, STRUCT.FIELD OFFSET TYPE, or CONSTANT VALUE.\n"
        "# `.ci/abi --refresh` writes this.\n"
        + "".join(f"{name} {' '.join(map(str, fact))}\n" for name, fact in facts.items())
    )


def breaks_since(commit, facts):
    """The functions under a released version are fixed too: the loader trusts that list."""
    now = read_map()
    return breaks(read_pins(commit), facts) + [
        f"{name} has joined or left {version}"
        for version, names in read_map(commit).items()
        for name in sorted(set(names) ^ set(now.get(version, ())))
    ]


def main():
    facts = measure()
    if sys.argv[1:2] == ["--since"]:
        sys.exit("\n".join(breaks_since(sys.argv[2], facts)) or None)
    if sys.argv[1:] != ["--force"]:
        exported = {name for names in read_map().values() for name in names}
        gone = [f"{name} is gone" for name in sorted(exported - headers.FUNCTIONS.keys())]
        if problems := breaks(read_pins(), facts) + gone:
            sys.exit("This would break programs that are already built:\n" + "\n".join(problems))
    write_map()
    write_pins(facts)


if __name__ == "__main__":
    main()

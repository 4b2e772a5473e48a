"""usage: leave_out.py VERSION FOLDER

Makes the cases that left-out.txt names skip themselves, in FOLDER's copy of that release.
"""

import re
import shlex
import sys
from pathlib import Path

LIST = Path(__file__).with_name("left-out.txt")


def skipping(suffix, source, case):
    """The source with the case skipped, and in how many places the case was found."""
    name = re.escape(case)
    if suffix == ".c":
        return re.subn(rf"\bvoid {name}\(void \*\*\w+\)\s*\{{", r"\g<0> skip();", source)
    if suffix == ".py":
        decorator = r'\1@__import__("unittest").skip("left out")\n\g<0>'
        return re.subn(rf"(?m)^( *)def {name}\(", decorator, source)
    # A shell test may put the name together as it runs, so `expect` itself has to look.
    check = f'\n[ "$1" != {shlex.quote(case)} ] || return 0'
    return re.subn(r"(?m)^expect\(\) \{", lambda found: found[0] + check, source)


def main(version, folder):
    for number, line in enumerate(LIST.read_text().splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.strip() for field in line.split("|", 3)]
        if len(fields) < 4 or not all(fields):
            sys.exit(f"{LIST}:{number}: a line needs a version, a file, a case and a reason")
        if fields[0] != version:
            continue
        path, case = Path(folder, fields[1]), fields[2]
        if not path.is_file():
            sys.exit(f"{LIST}:{number}: {version} has no file {fields[1]}")
        if path.suffix not in (".c", ".py"):
            path = Path(folder, "tests/workloads/testing.sh")
        source, count = skipping(path.suffix, path.read_text(), case)
        if count != 1:
            sys.exit(f"{LIST}:{number}: {fields[1]} has {count} cases called {case}")
        path.write_text(source)


if __name__ == "__main__":
    main(*sys.argv[1:])

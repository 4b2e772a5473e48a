"""The bindings against the C compiler's view of the public headers."""

import ctypes
import re
import subprocess
from pathlib import Path

import headers
import libsched
from libsched import _c, _enums
from libsched._c import constants, structs
from libsched._c.signatures import SIGNATURES

PACKAGE = Path(libsched.__file__).parent
HIGH_LEVEL = "".join(path.read_text() for path in PACKAGE.glob("*.py"))

ENUMS = {
    "lsched_cause": ("CAUSE", libsched.Cause),
    "lsched_event_kind": ("EVENT", libsched.EventKind),
    "lsched_job_outcome": ("OUTCOME", libsched.Outcome),
    "lsched_job_state": ("JOB_STATE", libsched.JobState),
    "lsched_job_wait": ("WAIT", libsched.Wait),
    "lsched_lack": ("LACK", libsched.Lack),
    "lsched_order": ("ORDER", libsched.Order),
    "lsched_placement": ("PLACEMENT", libsched.Placement),
    "lsched_reason": ("REASON", libsched.Reason),
    "lsched_scope": ("SCOPE", libsched.Scope),
    "lsched_state": ("TASK", libsched.State),
    "lsched_update_kind": ("UPDATE", libsched.UpdateKind),
}

NOT_CALLED = {
    "Python has its own names and numbers": "status_name state_name reason_name job_outcome_name "
    "format_milli version resource_find",
    "done by a more general call": "next feed_next backend_wait task_forget save",
    "called by a name that _named.py puts together": "qos_add qos_update qos_remove "
    "qos_get_usage qos_set_usage account_add account_update account_remove account_get_usage "
    "account_set_usage category_add category_update category_remove",
}

# Fields that mean nothing to Python: they hold nothing yet, or concern C's memory.
NOT_EXPOSED = {"size", "flags", "reserved", "allocator", "allocate", "release", "context"}
NOT_EXPOSED |= {"low", "high", "named"}  # Reached by position, or through functions.
NOT_EXPOSED |= {"old_state"}  # The feed is the package's own.

SCALARS = {
    "c": "char", "h": "short", "H": "unsigned short", "i": "int", "I": "unsigned", "l": "long",
    "L": "unsigned long", "q": "long long", "Q": "unsigned long long", "d": "double",
    "b": "signed char", "B": "unsigned char", "z": "char *", "P": "void *",
}  # fmt: skip


def spell(kind):
    """A ctypes type as C writes it."""
    if kind is None:
        return "void"
    if issubclass(kind, ctypes.Structure):
        return kind.__name__
    if issubclass(kind, ctypes.Array):
        return f"__typeof__({spell(kind._type_)}[{kind._length_}])"
    if issubclass(kind, ctypes._Pointer):
        return f"{spell(kind._type_)} *"
    if issubclass(kind, ctypes._CFuncPtr):
        return spell_function(kind._restype_, *kind._argtypes_)
    return SCALARS[kind._type_]


def spell_function(result, *parameters):
    return f"__typeof__({spell(result)} (*)({', '.join(map(spell, parameters)) or 'void'}))"


def has_type(expression, spelling):
    return f"__builtin_types_compatible_p(__typeof__({expression}), {spelling})"


def disputed(claims):
    """The compiler's errors about conditions, each given with what to say if it is false."""
    # ctypes knows no const, so the headers are read without it.
    source = "#include <stddef.h>\n#include <stdint.h>\n#define const\n" + headers.INCLUDE_ALL
    source += "".join(f'_Static_assert({claim}, "{remedy}");\n' for claim, remedy in claims)
    command = [*headers.COMPILER, "-fsyntax-only"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    errors = [line for line in done.stderr.splitlines() if "error" in line]
    assert bool(errors) == bool(done.returncode), done.stderr
    return errors


def report(problems):
    assert not problems, f"In {PACKAGE}:\n" + "\n".join(problems)


def bound_structs():
    return {name: kind for name, kind in vars(structs).items() if name.startswith("lsched")}


def bound_constants():
    values = {f"LSCHED_{name}": v for name, v in vars(constants).items() if name.isupper()}
    for prefix, kind in ENUMS.values():
        values.update({f"LSCHED_{prefix}_{member.name}": member.value for member in kind})
    return values


def test_the_check_notices_a_wrong_type_or_value():
    wrong = spell_function(ctypes.c_int32)
    errors = disputed([(has_type("&lsched_version", wrong), "one"), ("LSCHED_OK == 1", "two")])
    assert len(errors) == 2


def test_the_headers_were_read_whole():
    text = "".join(path.read_text() for path in headers.INCLUDE.glob("libsched/*.h"))
    assert len(headers.FUNCTIONS) == len(re.findall(r"(?m)^LSCHED_API ", text))
    assert len(headers.STRUCTS) == len(re.findall(r"struct \w+ \{", text))
    assert len(headers.ENUMS) == len(re.findall(r"enum \w+ \{", text))


def test_every_struct_and_field_is_bound():
    problems = []
    for name, fields in headers.STRUCTS.items():
        bound = dict(getattr(bound_structs().get(name), "_fields_", ()))
        problems += [
            f'_c/structs.py: add ("{field}", {kind}) to class {name}'
            for field, kind in fields.items()
            if field not in bound
        ]
    report(problems)


def test_structs_have_the_compilers_layout():
    claims = []
    for name, kind in bound_structs().items():
        if not hasattr(kind, "_fields_"):
            continue
        claims.append((f"sizeof({name}) == {ctypes.sizeof(kind)}", f"{name} has another size"))
        for field, field_type in kind._fields_:
            offset, wanted = getattr(kind, field).offset, headers.STRUCTS[name].get(field)
            claims += [
                (f"offsetof({name}, {field}) == {offset}", f"{name}.{field} is out of place"),
                (
                    has_type(f"(({name} *)0)->{field}", spell(field_type)),
                    f"_c/structs.py: make {name}.{field} {wanted}",
                ),
            ]
    report(disputed(claims))


def test_every_function_is_bound_with_the_compilers_signature():
    lines = {name: f"{name}: ({', '.join(types)})" for name, types in headers.FUNCTIONS.items()}
    missing = [f"_c/signatures.py: add {lines[name]}" for name in lines if name not in SIGNATURES]
    claims = [
        (has_type(f"&{name}", spell_function(*types)), f"_c/signatures.py: say {lines.get(name)}")
        for name, types in SIGNATURES.items()
    ]
    report(missing + disputed(claims))
    assert _c.lib.lsched_task_hold.argtypes == list(SIGNATURES["lsched_task_hold"][1:])


def test_every_constant_is_bound_with_the_compilers_value():
    bound, problems = bound_constants(), []
    homes = {macro: "_c/constants.py" for macro in headers.MACROS if "_VERSION" not in macro}
    for enum, members in headers.ENUMS.items():
        home = f"{ENUMS[enum][1].__name__} in _enums.py" if enum in ENUMS else "_c/constants.py"
        homes.update(dict.fromkeys(members, home))
    problems += [f"{home}: add {name}" for name, home in homes.items() if name not in bound]
    claims = [(f"{name} == {value}LL", f"{name} is not {value}") for name, value in bound.items()]
    report(problems + disputed(claims))
    assert len(ENUMS) == len(_enums._Enum.__subclasses__())


def test_every_function_and_field_is_offered_to_users():
    excused = {f"lsched_{name}" for names in NOT_CALLED.values() for name in names.split()}
    words = set(re.findall(r"\w+", HIGH_LEVEL))
    problems = [
        f"nothing calls {name}: add a method for it, or list it in NOT_CALLED"
        for name in headers.FUNCTIONS.keys() - words - excused
    ]
    problems += [
        f"nothing uses {name}.{field}: add a keyword or attribute, or list it in NOT_EXPOSED"
        for name, fields in headers.STRUCTS.items()
        for field in fields.keys() - words - NOT_EXPOSED
    ]
    report(problems)


def test_each_error_status_has_an_exception_class():
    classes = {kind.status for kind in libsched.Error.__subclasses__()}
    errors = [name for name in headers.ENUMS["lsched_status"] if "_E_" in name]
    report([f"_errors.py: add {n}" for n in errors if bound_constants().get(n) not in classes])


def test_the_version_is_the_headers():
    major, minor, patch = map(int, re.findall(r"\d+", libsched.__version__))
    report(disputed([(f"LSCHED_VERSION == {major * 10**6 + minor * 1000 + patch}", "version")]))

"""A PEP 517 build backend that needs no other package, so pip needs no index to install libsched.

Frontends call it from the root of the source tree. CMake honours CC and CFLAGS, and CMAKE_ARGS
holds more arguments for it.
"""

from __future__ import annotations

import base64
import hashlib
import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

PACKAGE = Path("bindings/python/libsched")
LIBRARY = "libsched.so.0"
TOOLS = Path("examples/tools")
SOURCES = ("CMakeLists.txt", "LICENSE", "pyproject.toml", "bindings", "include", "lib", str(TOOLS))
MOST_JOBS = 8  # A login node has many cores, and many users.
PIP_ISOLATION = ("PYTHONPATH", "PYTHONNOUSERSITE")
YEAR_1980 = 315532800  # The earliest time that a zip file can hold.


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    """Pack the package, the library and the tools. One wheel serves every Python 3."""
    files = {str(path.relative_to(PACKAGE.parent)): path.read_bytes() for path in _walk(PACKAGE)}
    pages = sorted(TOOLS.glob("*/*.1"))
    library, tools = _compile([page.stem for page in pages])
    files[f"libsched/{LIBRARY}"] = library
    scripts = f"{_release()}.data/scripts/"
    for page in pages:
        files[scripts + page.stem] = tools[page.stem]
        files[f"{_release()}.data/data/share/man/man1/{page.name}"] = page.read_bytes()
    tag = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())
    info = f"{_release()}.dist-info"
    files[f"{info}/licenses/LICENSE"] = Path("LICENSE").read_bytes()
    files[f"{info}/METADATA"] = _metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: libsched\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()

    wheel = Path(wheel_directory, f"{_release()}-{tag}.whl")
    wheel.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, time.gmtime(_timestamp())[:6])
            entry.external_attr = (0o100755 if name.startswith(scripts) else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """Pack what `build_wheel` reads."""
    roots = (*SOURCES, _project()["readme"])
    files = {str(path): path.read_bytes() for root in roots for path in _walk(Path(root))}
    files["PKG-INFO"] = _metadata()

    sdist = Path(sdist_directory, f"{_release()}.tar.gz")
    sdist.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(sdist, "w:gz") as archive:
        for name, data in files.items():
            entry = tarfile.TarInfo(f"{_release()}/{name}")
            entry.size, entry.mtime = len(data), _timestamp()
            archive.addfile(entry, io.BytesIO(data))
    return sdist.name


def _compile(tools: list[str]) -> tuple[bytes, dict[str, bytes]]:
    _require_tools()
    with tempfile.TemporaryDirectory() as build:
        configure = ["-S", ".", "-B", build, "-DLSCHED_BUILD_EXAMPLES=OFF", "-DLSCHED_INSTALL=OFF"]
        configure.append("-DLSCHED_BUILD_TOOLS=ON")
        if not shutil.which("make"):
            configure.append("-GNinja")
        _cmake(*configure, *shlex.split(os.environ.get("CMAKE_ARGS", "")))
        jobs = min(os.cpu_count() or 1, MOST_JOBS)
        _cmake("--build", build, "--target", "libsched", *tools, "--parallel", str(jobs))
        programs = {tool: Path(build, "bin", tool).read_bytes() for tool in tools}
        return Path(build, "lib", LIBRARY).read_bytes(), programs


def _require_tools() -> None:
    compilers = shlex.split(os.environ.get("CC", ""))[:1] or ["cc", "gcc", "clang"]
    tools = {"gcc": compilers, "cmake": ["cmake"], "make": ["make", "ninja"]}
    missing = {
        package: programs
        for package, programs in tools.items()
        if not any(map(shutil.which, programs))
    }
    if missing:
        absent = "; ".join(" or ".join(programs) for programs in missing.values())
        raise SystemExit(
            f"libsched needs a C compiler, CMake and make to build. Not found: {absent}.\n"
            f"Install them with `apt install {' '.join(missing)}` or the like."
        )


def _cmake(*arguments: str) -> None:
    # pip hides installed packages from a build, but a CMake that pip installed is one of them.
    environment = {k: v for k, v in os.environ.items() if k not in PIP_ISOLATION}
    if subprocess.run(["cmake", *arguments], env=environment, check=False).returncode != 0:
        raise SystemExit(
            "libsched could not be built; CMake says why above. "
            "To give it options, put them in the environment variable CMAKE_ARGS."
        )


def _project() -> dict[str, str]:
    table = Path("pyproject.toml").read_text("utf-8").split("\n[project]\n")[1].split("\n[")[0]
    return {key: json.loads(value) for key, value in re.findall(r"(?m)^([\w-]+) = (.*)$", table)}


def _version() -> str:
    header = Path("include/libsched/base.h").read_text("utf-8")
    return ".".join(re.findall(r"#define LSCHED_VERSION_[A-Z]+ (\d+)", header))


def _release() -> str:
    return f"{_project()['name']}-{_version()}"


def _metadata() -> bytes:
    project = _project()
    fields = {
        "Metadata-Version": "2.4",
        "Name": project["name"],
        "Version": _version(),
        "Summary": project["description"],
        "License-Expression": project["license"],
        "License-File": "LICENSE",
        "Requires-Python": project["requires-python"],
        "Description-Content-Type": "text/markdown",
    }
    head = "".join(f"{key}: {value}\n" for key, value in fields.items())
    return f"{head}\n".encode() + Path(project["readme"]).read_bytes()


def _walk(root: Path) -> list[Path]:
    paths = [root, *sorted(root.rglob("*"))]
    return [path for path in paths if path.is_file() and "__pycache__" not in path.parts]


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def _timestamp() -> int:
    return max(int(os.environ.get("SOURCE_DATE_EPOCH", time.time())), YEAR_1980)

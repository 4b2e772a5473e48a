"""Every way of installing, in a bare virtual environment with no package index."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from support import EXAMPLES, ROOT, run

SAMPLES = re.findall(r"(?ms)^```python\n(.*?)^```", (ROOT / "docs" / "python.md").read_text())
SAMPLES = [sample for sample in SAMPLES if "SlurmExecutor" not in sample]  # That needs a cluster.


class Environment:
    """A virtual environment that holds only pip, and whose programs cannot see the checkout."""

    def __init__(self, folder):
        self.folder = folder
        self.python = folder / "venv" / "bin" / "python"
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("PYTHON", "PIP_", "LSCHED_"))
        }
        self.variables.update(
            PIP_NO_INDEX="1",
            PIP_NO_CACHE_DIR="1",
            PIP_DISABLE_PIP_VERSION_CHECK="1",
            PIP_CONFIG_FILE=os.devnull,
            # The library is compiled three times, so without optimisation.
            CMAKE_ARGS=os.environ.get("CMAKE_ARGS", "") + " -DCMAKE_BUILD_TYPE=None",
        )
        self.run("-m", "venv", folder / "venv", python=sys.executable)
        self.pip("uninstall", "--yes", "setuptools")

    def run(self, *arguments, python=None):
        return run(python or self.python, *arguments, env=self.variables, cwd=self.folder)

    def pip(self, *arguments):
        return self.run("-m", "pip", *arguments)

    def refusal(self, source, **variables):
        """What pip says when it cannot install."""
        command = [self.python, "-m", "pip", "install", source]
        variables = {**self.variables, **variables}
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
        assert done.returncode != 0
        return " ".join((done.stdout + done.stderr).split())

    def check_and_uninstall(self, samples):
        maps = self.run("-c", "import libsched; print(open('/proc/self/maps').read())")
        (library,) = set(re.findall(r"/.*libsched\.so.*", maps))
        package = next(self.folder.glob("venv/lib/*/site-packages/libsched")).resolve()
        assert library == str(package / "libsched.so.0")
        assert (package / "py.typed").exists()
        for sample in samples:
            self.run("-c", sample)
        assert "physics" in self.run(EXAMPLES / "fair_share.py")
        assert "--qos=g" in self.run(EXAMPLES / "slurm_qos.py", "--dry-run", "--gpu-qos=g")
        tools = [self.python.with_name(name) for name in ("lsched-run", "lsched-replay")]
        for tool in tools:
            assert f"Usage: {tool.name}" in self.run("--help", python=tool)
            assert (self.folder / f"venv/share/man/man1/{tool.name}.1").exists()
        self.pip("uninstall", "--yes", "libsched")
        assert not any(path.exists() for path in (package, *tools))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    pytest.importorskip("ensurepip", reason="python3-venv is not installed")
    return Environment(tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy of the source tree as it is now, committed or not."""
    copy = tmp_path_factory.mktemp("source")
    for name in "bindings", "docs", "examples/tools", "include", "lib":
        shutil.copytree(ROOT / name, copy / name)
    for name in "CMakeLists.txt", "LICENSE", "pyproject.toml":
        shutil.copy(ROOT / name, copy)
    return copy


def test_a_checkout_with_a_cmake_that_is_a_python_package(bare, source, tmp_path, monkeypatch):
    cmake = shutil.which("cmake")
    wrapper = f"import os, pip, sys; os.execv({cmake!r}, [{cmake!r}, *sys.argv[1:]])"
    (tmp_path / "cmake").write_text(f"#!{bare.python}\n{wrapper}\n")
    (tmp_path / "cmake").chmod(0o755)
    monkeypatch.setitem(bare.variables, "PATH", f"{tmp_path}:{os.environ['PATH']}")
    before = sorted(source.iterdir())
    bare.pip("install", source)
    assert sorted(source.iterdir()) == before
    bare.check_and_uninstall(SAMPLES[:1])


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_git_url(bare, source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    plain = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    for command in ["init"], ["add", "."], ["commit", "-m", "test"]:
        run(*git, *command, env=plain)
    bare.pip("install", f"git+{source.as_uri()}")
    bare.check_and_uninstall(SAMPLES[:1])


def test_a_wheel_from_an_sdist_runs_the_manual(bare, source, tmp_path):
    hook = "import build_backend, sys; print(build_backend.build_sdist(sys.argv[1]))"
    backend = {"PYTHONPATH": "bindings/python"}
    sdist = run(bare.python, "-c", hook, tmp_path / "dist", cwd=source, env=backend).strip()
    bare.pip("wheel", "--wheel-dir", tmp_path, tmp_path / "dist" / sdist)
    (wheel,) = tmp_path.glob("libsched-*-py3-none-linux_*.whl")
    bare.pip("install", wheel)
    assert len(SAMPLES) > 5
    bare.check_and_uninstall(SAMPLES)


@pytest.mark.parametrize("missing", ["gcc", "cmake"])
def test_a_missing_tool_is_named(bare, source, tmp_path, missing):
    for tool in {"gcc", "cmake", "make"} - {missing}:
        (tmp_path / tool).symlink_to(shutil.which("false"))
    assert f"`apt install {missing}`" in bare.refusal(source, PATH=str(tmp_path), CC="")


def test_missing_uthash_is_named(bare, source, tmp_path):
    hidden = f"-DCMAKE_FIND_ROOT_PATH={tmp_path} -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    assert "Install uthash-dev" in bare.refusal(source, CMAKE_ARGS=hidden)

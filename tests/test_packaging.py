"""The package declares what it uses. `.ci/run` installs the wheel and runs it."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
SOURCES = sorted(ROOT.glob("tncompile/**/*.py"))


def names(requirements):
    return {canonicalize_name(Requirement(it).name) for it in requirements}


def imported(source):
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.Import):
            yield from (it.name.partition(".")[0] for it in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def test_every_import_is_a_dependency_or_in_an_extra_for_users():
    for_users = [it for name in EXTRAS.keys() - {"test", "lint"} for it in EXTRAS[name]]
    declared = names([*PROJECT["dependencies"], *for_users])
    # These come under another name, or with a declared package's own extra.
    providers = packages_distributions() | {"cupy": ["cupy-cuda13x"], "distributed": ["dask"]}
    modules = {it for source in SOURCES for it in imported(source)}
    modules -= {*sys.stdlib_module_names, "tncompile"}
    assert {it for it in modules if not declared & names(providers.get(it, [it]))} == set()


def test_install_commands_name_extras_that_exist():
    files = [*SOURCES, *ROOT.glob("scripts/**/*.py"), *ROOT.glob("docs/*.md"), ROOT / "README.md"]
    text = "".join(it.read_text() for it in files)
    named = re.findall(r"pip install (?:-e )?\W*\.\[([\w,]+)\]", text)
    assert {"cuda", "fcidump"} <= {it for listed in named for it in listed.split(",")} <= {*EXTRAS}
    assert not re.search(r"pip install .?tncompile", text)  # it is not on PyPI


def test_the_lock_meets_the_requirements_and_names_no_registry():
    lock = (ROOT / "requirements.lock").read_text()
    pins = dict(re.findall(r"^(\S+)==(\S+)", lock, re.MULTILINE))
    locked = [it for name in EXTRAS.keys() - {"cuda"} for it in EXTRAS[name]]
    for it in map(Requirement, [*PROJECT["dependencies"], *locked]):
        assert it.name == "tncompile" or pins[canonicalize_name(it.name)] in it.specifier
    assert "://" not in lock

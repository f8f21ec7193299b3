"""Two root folders ship inside the package, by a list kept by hand. An editable install would hide a gap in it."""

import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path, PurePosixPath

import pytest

ROOT = Path(__file__).parents[1]
SHIPPED_AS = {"acorn_db": "acorn_db", "translators": "acorn_db/translators", "verifier": "acorn_db/verifier"}
FILES = {
    PurePosixPath(target, file.relative_to(ROOT / source))
    for source, target in SHIPPED_AS.items()
    for file in (ROOT / source).rglob("*")
    if file.is_file() and file.suffix != ".pyc" and not file.name.startswith(".")
}
MODULES = {file for file in FILES if file.suffix == ".py"}


def test_pyproject_lists_every_subpackage():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert sorted(listed) == sorted({".".join(module.parent.parts) for module in MODULES})


@pytest.mark.parametrize("steps", [["--wheel"], []], ids=["from the checkout", "from the sdist"])
def test_wheel_holds_every_file(tmp_path, steps):
    # A copy, because setuptools adds to a wheel whatever an earlier build left behind.
    for folder in SHIPPED_AS:
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, tmp_path)

    # Without isolation the build uses the setuptools of the `dev` extra, and needs no network.
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", *steps], cwd=tmp_path, check=True)

    (wheel,) = tmp_path.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {PurePosixPath(name) for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == FILES

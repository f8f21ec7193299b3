"""The folders stay small enough to read at a glance, and those of the tests follow the source."""

from collections import Counter
from pathlib import Path

from tests.recorded import harness

ROOT = Path(__file__).parents[1]
MOST_MODULES = 25
NOT_LIKE_THE_SOURCE = {"faults", "recorded", "spark", "stored", "support", "tpc"}
"""The folders of tests that cut across the source, and the helpers."""


def subfolders(folder):
    return {module.relative_to(folder).parts[0] for module in folder.glob("*/**/*.py")}


def test_no_folder_has_too_many_modules():
    modules = Counter(
        str(module.parent.relative_to(ROOT))
        for top in ("acorn_db", "translators", "verifier", "tests")
        for module in (ROOT / top).rglob("*.py")
    )
    assert modules["tests"] > 0
    assert {folder: count for folder, count in modules.items() if count > MOST_MODULES} == {}


def test_the_tests_have_the_top_level_folders_of_the_source():
    source = subfolders(ROOT / "acorn_db") | {"translators", "verifier"}
    assert subfolders(ROOT / "tests") - NOT_LIKE_THE_SOURCE == source


def test_each_recorded_family_is_found_and_has_its_answers():
    """A family outside the subfolders would never run."""
    assert sorted(file.name for file in harness.FOLDER.glob("*.py")) == ["harness.py", "record.py"]
    assert harness.families() == sorted(file.stem for file in harness.FOLDER.glob("answers/*.json"))

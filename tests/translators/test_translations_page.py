import runpy
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "docs" / "translations.py"


def test_the_page_is_current(tmp_path):
    # In a process of its own, where no other test has registered an intrinsic.
    copy = tmp_path / SCRIPT.name
    copy.write_bytes(SCRIPT.read_bytes())
    subprocess.run([sys.executable, copy], check=True)
    assert SCRIPT.with_suffix(".md").read_text() == copy.with_suffix(".md").read_text(), "run `make docs`"


def test_names_are_those_that_users_write():
    text = runpy.run_path(str(SCRIPT))["text"]()
    assert "`md5`" in text and "`lower()`" in text
    assert "openssl" not in text and "`_operator`" not in text

"""Draws a page in headless Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")


def measured(page, script, folder, *, width, dark=False):
    """What `script` puts in the title, as JSON."""
    # Our pages forbid scripts, so the copy that is measured must allow this one.
    page = page.replace("default-src 'none';", "default-src 'none'; script-src 'unsafe-inline';")
    (folder / "measured.html").write_text(page.replace("</body>", f"{script}</body>"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split()
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={folder / 'browser'}"]
    flags += [f"--window-size={width},900", f"--blink-settings=preferredColorScheme={0 if dark else 1}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = ["chromium", *flags, "--dump-dom", (folder / "measured.html").as_uri()]
    drawn = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<title>(.*?)</title>", drawn)[1]))

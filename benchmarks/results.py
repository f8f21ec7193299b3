"""Writes tables and charts to build/bench."""

import json

from datasets import ROOT

FOLDER = ROOT / "build/bench"


def cell(value):
    return f"{value:.3g} s" if isinstance(value, float) else "" if value is None else str(value)


def table(name, corner, rows):
    """`rows` maps each row's title to its cells by column. Floats are seconds."""
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[title, *(cell(cells.get(column)) for column in columns)] for title, cells in rows.items()]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    FOLDER.mkdir(parents=True, exist_ok=True)
    (FOLDER / f"{name}.md").write_text(text)
    (FOLDER / f"{name}.json").write_text(json.dumps(rows, indent=1))
    print(text)


def earlier(name):
    """The rows last written under that name, for a run that repeats only some of them."""
    file = FOLDER / f"{name}.json"
    return json.loads(file.read_text()) if file.exists() else {}


def chart(name, draw, size=(8, 4)):
    import matplotlib

    matplotlib.use("svg")
    from matplotlib import pyplot

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": name, "axes.spines.top": False}):
        figure, axes = pyplot.subplots(figsize=size, layout="constrained")
        axes.spines["right"].set_visible(False)
        draw(axes)
        figure.savefig(FOLDER / f"{name}.svg", metadata={"Date": None, "Creator": None})

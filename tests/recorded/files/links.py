"""Writes to and through symbolic links. Each step gives what then lies on disk."""

import contextlib
import os
from pathlib import Path

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

MODES = ("overwrite", "dynamic", "append", "error", "ignore")


def layout(root):
    """The data files and links, without following the links."""
    found = []
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            if path.is_symlink():
                found.append(f"{path.relative_to(root)} is a link")
            elif path.is_file() and not path.name.startswith((".", "_")):
                found.append(str(path.with_name(path.name.partition("-")[0]).relative_to(root)))
    return sorted(found)


def after_writes(spark, tmp, links, path="link", modes=MODES):
    for mode in modes:
        root = tmp / mode
        (root / "folder/k=1").mkdir(parents=True)
        for file in ("file", "folder/k=1/old"):
            (root / file).write_text("1")
        for link, target in links.items():
            (root / link).parent.mkdir(parents=True, exist_ok=True)
            (root / link).symlink_to(root / target)
        writer = spark.sql("SELECT 1 AS id, 1 AS k").write.partitionBy("k").mode(mode.replace("dynamic", "overwrite"))
        written = False
        # Where Spark fails, it is mostly with an exception of Hadoop's.
        with contextlib.suppress(PySparkException, Py4JJavaError):
            writer.option("partitionOverwriteMode", "dynamic" if mode == "dynamic" else "static").csv(f"{root}/{path}")
            written = True
        yield [mode, written, layout(root)]


def case_link_to_a_folder(spark, tmp):
    yield from after_writes(spark, tmp, {"link": "folder"})


def case_trailing_slash(spark, tmp):
    yield from after_writes(spark, tmp, {"link": "folder"}, "link/", MODES[:3])


def case_link_to_a_file(spark, tmp):
    yield from after_writes(spark, tmp, {"link": "file"})


def case_broken_link(spark, tmp):
    yield from after_writes(spark, tmp, {"link": "nothing"}, modes=("dynamic", "append", "error"))


def case_links_inside_a_partition(spark, tmp):
    yield from after_writes(spark, tmp, {"t/k=1/x": "folder", "t/k=1/y": "file"}, "t", MODES[:3])


def case_linked_partition(spark, tmp):
    yield from after_writes(spark, tmp, {"t/k=1": "folder/k=1"}, "t", MODES[:3])


def case_linked_partition_as_the_target(spark, tmp):
    yield from after_writes(spark, tmp, {"t/j=1": "folder"}, "t/j=1", MODES[:3])


def case_link_above_the_target(spark, tmp):
    yield from after_writes(spark, tmp, {"link": "folder"}, "link/new", MODES[:3])

"""Entries as the JSON that docs/formats.md describes."""

from __future__ import annotations

import json
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

from acorn_db.catalog.entries import Database, Definition, Entry, Table, View
from acorn_db.catalog.intents import Intent, Removal, Sign
from acorn_db.catalog.table_files import Listing
from acorn_db.datatypes.classes import StructType
from acorn_db.ir.expr import EvalMode
from acorn_db.parser.commands import Buckets, Layout


class Encoding:
    """A path inside the warehouse is written relative to it, so that the folder can be moved."""

    def __init__(self, warehouse: Path) -> None:
        self._warehouse = warehouse
        self._listings: dict[str, Listing] = {}
        """By a table's identity: this process's frames over one table share one listing."""

    def of_database(self, database: Database) -> str:
        location, properties = self._location(database.folder), dict(database.properties)
        return json.dumps({"location": location, "comment": database.comment, "properties": properties})

    def database(self, text: str) -> Database:
        fields = json.loads(text)
        return Database(self._warehouse / fields["location"], fields["comment"], fields["properties"])

    def of_entry(self, entry: Entry) -> str:
        return json.dumps(self._of_table(entry) if isinstance(entry, Table) else _of_view(entry))

    def entry(self, text: str) -> Entry:
        fields = json.loads(text)
        return self._table(fields) if fields["kind"] == "table" else _view(fields)

    def of_intent(self, intent: Intent) -> str:
        fields: dict[str, Any] = dict.fromkeys(("table", "sign", "removal"))
        if intent.table:
            fields["table"] = self._of_table(intent.table)
        if sign := intent.sign:
            fields["sign"] = {"folder": self._location(sign.folder), "path": str(sign.path), "present": sign.present}
        if removal := intent.removal:
            fields["removal"] = {"folder": self._location(removal.folder), "paths": list(map(str, removal.paths))}
        return json.dumps(fields)

    def intent(self, text: str) -> Intent:
        fields = json.loads(text)
        table, sign, removal = fields["table"], fields["sign"], fields["removal"]
        return Intent(
            table and self._table(table),
            sign and Sign(self._warehouse / sign["folder"], Path(sign["path"]), sign["present"]),
            removal and Removal(self._warehouse / removal["folder"], tuple(map(Path, removal["paths"]))),
        )

    def forget(self, table: Table) -> None:
        self._listings.pop(table.identity, None)

    def _of_table(self, table: Table) -> dict[str, Any]:
        layout = table.layout
        return {
            "kind": "table",
            "identity": table.identity,
            "revision": uuid.uuid4().hex,
            "schema": table.schema.jsonValue(),
            "format": table.format,
            "location": self._location(table.folder),
            "managed": table.managed,
            "options": dict(layout.options),
            "partition_by": layout.partition_by,
            "partitions": sorted(path.as_posix() for path in table.partitions),
            "buckets": layout.buckets and asdict(layout.buckets),
            "cluster_by": layout.cluster_by,
            "comment": layout.comment,
            "properties": dict(layout.properties),
        }

    def _table(self, fields: dict[str, Any]) -> Table:
        buckets = fields["buckets"]
        layout = Layout(
            format=fields["format"],
            options=fields["options"],
            partition_by=tuple(fields["partition_by"]),
            buckets=buckets and Buckets(buckets["count"], tuple(buckets["columns"]), tuple(buckets["sorted_by"])),
            cluster_by=tuple(fields["cluster_by"]),
            comment=fields["comment"],
            properties=fields["properties"],
        )
        return Table(
            StructType.fromJson(fields["schema"]),
            layout,
            fields["format"],
            self._warehouse / fields["location"],
            fields["managed"],
            frozenset(map(Path, fields["partitions"])),
            fields["identity"],
            fields["revision"],
            self._listings.setdefault(fields["identity"], Listing()),
        )

    def _location(self, path: Path) -> str:
        return (path.relative_to(self._warehouse) if path.is_relative_to(self._warehouse) else path).as_posix()


def _of_view(view: View) -> dict[str, Any]:
    assert isinstance(view.source, Definition), "only a temporary view holds a frame"
    return {
        "kind": "view",
        "text": view.source.text,
        "outputs": view.source.outputs,
        "database": view.source.database,
        "settings": asdict(view.source.eval_mode),
        "schema": view.schema.jsonValue(),
        "comment": view.comment,
        "properties": dict(view.properties),
    }


def _view(fields: dict[str, Any]) -> View:
    definition = Definition(
        fields["text"], tuple(fields["outputs"]), fields["database"], EvalMode(**fields["settings"])
    )
    return View(definition, StructType.fromJson(fields["schema"]), fields["comment"], fields["properties"])

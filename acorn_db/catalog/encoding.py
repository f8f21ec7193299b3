"""Converts the catalog's records to and from the JSON that docs/formats.md describes."""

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
    """The JSON codec of one warehouse.

    A path inside the warehouse is written relative to it, so that the warehouse can be moved.
    """

    def __init__(self, warehouse: Path) -> None:
        self._warehouse = warehouse
        self._listings: dict[str, Listing] = {}
        """Keyed by a table's identity, so that all of this process's frames over one table share one listing."""

    def encode_database(self, database: Database) -> str:
        """The JSON text of a database."""
        location, properties = self._location(database.folder), dict(database.properties)
        return json.dumps({"location": location, "comment": database.comment, "properties": properties})

    def decode_database(self, text: str) -> Database:
        """The database that `encode_database` wrote."""
        fields = json.loads(text)
        return Database(self._warehouse / fields["location"], fields["comment"], fields["properties"])

    def encode_entry(self, entry: Entry) -> str:
        """The JSON text of a table or a view. A table gets a new revision each time."""
        return json.dumps(self._encode_table(entry) if isinstance(entry, Table) else _encode_view(entry))

    def decode_entry(self, text: str) -> Entry:
        """The table or view that `encode_entry` wrote."""
        fields = json.loads(text)
        return self._decode_table(fields) if fields["kind"] == "table" else _decode_view(fields)

    def encode_intent(self, intent: Intent) -> str:
        """The JSON text of an intent."""
        fields: dict[str, Any] = dict.fromkeys(("table", "sign", "removal"))
        if intent.table:
            fields["table"] = self._encode_table(intent.table)
        if sign := intent.sign:
            fields["sign"] = {"folder": self._location(sign.folder), "path": str(sign.path), "present": sign.present}
        if removal := intent.removal:
            fields["removal"] = {"folder": self._location(removal.folder), "paths": list(map(str, removal.paths))}
        return json.dumps(fields)

    def decode_intent(self, text: str) -> Intent:
        """The intent that `encode_intent` wrote."""
        fields = json.loads(text)
        table = sign = removal = None
        if stored := fields["table"]:
            table = self._decode_table(stored)
        if stored := fields["sign"]:
            sign = Sign(self._warehouse / stored["folder"], Path(stored["path"]), stored["present"])
        if stored := fields["removal"]:
            removal = Removal(self._warehouse / stored["folder"], tuple(map(Path, stored["paths"])))
        return Intent(table, sign, removal)

    def forget(self, table: Table) -> None:
        """Release the listing of a table that has been dropped."""
        self._listings.pop(table.identity, None)

    def _encode_table(self, table: Table) -> dict[str, Any]:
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
            "buckets": asdict(layout.buckets) if layout.buckets else None,
            "cluster_by": layout.cluster_by,
            "comment": layout.comment,
            "properties": dict(layout.properties),
        }

    def _decode_table(self, fields: dict[str, Any]) -> Table:
        buckets = None
        if stored := fields["buckets"]:
            buckets = Buckets(stored["count"], tuple(stored["columns"]), tuple(stored["sorted_by"]))
        layout = Layout(
            format=fields["format"],
            options=fields["options"],
            partition_by=tuple(fields["partition_by"]),
            buckets=buckets,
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
        """`path` as it is stored: relative to the warehouse if it is inside it."""
        return (path.relative_to(self._warehouse) if path.is_relative_to(self._warehouse) else path).as_posix()


def _encode_view(view: View) -> dict[str, Any]:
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


def _decode_view(fields: dict[str, Any]) -> View:
    definition = Definition(
        fields["text"], tuple(fields["outputs"]), fields["database"], EvalMode(**fields["settings"])
    )
    return View(definition, StructType.fromJson(fields["schema"]), fields["comment"], fields["properties"])

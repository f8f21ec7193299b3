"""Parses the statements that are not queries into the records of `commands.py`."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn, TypeAlias

from acorn_db.datatypes import classes as t
from acorn_db.errors import AnalysisException, ParseException, unsupported
from acorn_db.ir import unresolved as s
from acorn_db.parser import commands as c
from acorn_db.parser.expressions import Parser
from acorn_db.parser.lexer import END, STRING, words
from acorn_db.parser.names import parse_name
from acorn_db.parser.queries import Whole

ConstantText: TypeAlias = Callable[[s.Syntax, str], str]
"""Evaluates a constant expression or a parameter to text. The second argument names the clause, for errors."""

_COMMENTS = r"(?:\s+|--[^\n]*|/\*.*?\*/)*+"
_FIRST_WORD = re.compile(rf"{_COMMENTS}(\w*)(.*)", re.DOTALL)
_SETTING = re.compile(r"(?:(?:`(?P<quoted>.+?)`|(?P<key>[\w.:-]+))\s*(?:=\s*(?P<value>.*))?)?", re.DOTALL)
_QUERY_WORDS = words("SELECT FROM TABLE VALUES WITH")
_DATABASE = words("DATABASE SCHEMA NAMESPACE")
_UNSUPPORTED = words("ADD BEGIN CALL COMMENT DECLARE DELETE EXECUTE LIST LOAD MERGE UPDATE")


def parse_command(text: str, constant_text: ConstantText) -> c.Command | None:
    """Parse a statement, with its parameters filled in. Returns None if the text should be parsed as a query."""
    found = _FIRST_WORD.match(text)
    assert found is not None
    word, rest = found[1].upper(), found[2].strip().rstrip("; \t\n")
    if word in ("SET", "RESET") and not re.match(r"(TIME\s+ZONE|CATALOG)\s", rest, re.IGNORECASE):
        return _setting(word, rest)
    if word not in {*_RULES, *_UNSUPPORTED} or (word == "WITH" and "INSERT" not in rest.upper()):
        return None
    parser = _Statements(text, constant_text)
    if word == "WITH" and not parser.has_insert():
        return None
    return parser.read(parser.command)


def _setting(word: str, rest: str) -> c.Command:
    """Parse what follows SET or RESET. The value is the raw rest of the text, which need not be made of SQL tokens."""
    if re.match(r"-v$|VAR(IABLE)?\s+[^=\s]", rest, re.IGNORECASE):
        raise unsupported(f"SET {rest.split()[0]}")
    found = _SETTING.fullmatch(rest)
    if not found or (word == "RESET" and found["value"] is not None):
        raise ParseException("Write SET key=value, SET key or RESET key.", "INVALID_SET_SYNTAX")
    key, value = found["quoted"] or found["key"], found["value"]
    if value and re.fullmatch("`.*`", value, re.DOTALL):
        value = value[1:-1]
    elif value and ";" in value:
        raise ParseException("Put a value that holds a semicolon in backticks.", "INVALID_SET_SYNTAX")
    return c.Set(key, value) if word == "SET" else c.Reset(key)


class _Statements(Parser):
    """The grammar rules for commands. `_RULES` picks one by the first word, which `command` consumes."""

    def __init__(self, text: str, constant_text: ConstantText) -> None:
        super().__init__(text)
        self._constant_text = constant_text
        self._in_values = False

    def operand(self) -> s.Syntax:
        """Parse an operand, which may be DEFAULT in the VALUES of an INSERT."""
        # No column has a default of its own, so DEFAULT is NULL.
        return s.Value(None) if self._in_values and self.accept("DEFAULT") else super().operand()

    def has_insert(self) -> bool:
        """Whether the text holds INSERT INTO or INSERT OVERWRITE."""
        pairs = zip(self._words, self._words[1:], strict=False)
        return any(pair in (("INSERT", "INTO"), ("INSERT", "OVERWRITE")) for pair in pairs)

    def command(self) -> c.Command:
        """Parse the whole statement."""
        if self.peek() in _UNSUPPORTED:
            raise unsupported(f"{self.peek()} statements")
        return _RULES[self.peek() if self.peek() == "WITH" else self.take()](self)

    def _raise_unsupported(self, statement: str) -> NoReturn:
        """Report `statement` and the next word as unsupported, or raise a syntax error if no word follows."""
        if not self.at_name():
            self.fail(f"more after {statement}")
        raise unsupported(f"{statement} {self.peek()}")

    # Parts that several statements share

    def _one_of(self, choices: frozenset[str]) -> str | None:
        """Consume and return the next word, if it is among `choices`."""
        return self.take() if self.peek() in choices else None

    def _object_name(self) -> c.Name:
        """Parse the name of a table, a view or a database, which may be given by `IDENTIFIER(text)`."""
        if not self.accept("IDENTIFIER", "("):
            return self.dotted_name()
        name = parse_name(self._constant_text(self.syntax(), "IDENTIFIER()"))
        self.expect(")")
        return name

    def _names(self) -> tuple[str, ...]:
        return tuple(self.bracketed(self.name))

    def _text_value(self) -> str:
        """Parse a string literal, or a parameter whose value is taken as text."""
        if self.peek() in ("?", ":"):
            return self._constant_text(self._marker(), "a statement")
        return self.string()

    def _comment(self) -> str | None:
        return self._text_value() if self.accept("COMMENT") else None

    def _key(self) -> str:
        """Parse the key of an option or a property: a string or a dotted name."""
        return self._one_string() if self.peek() == STRING else ".".join(self.dotted_name())

    def _pair(self) -> tuple[str, str]:
        key = self._key()
        self.accept("=")
        return key, self._constant_text(self.value(), "an option")

    def _pairs(self) -> dict[str, str]:
        """Parse a bracketed list of options or properties."""
        pairs = self.bracketed(self._pair)
        if len(dict(pairs)) < len(pairs):
            raise ParseException("A key is given twice.", "DUPLICATE_KEY")
        return dict(pairs)

    def _column(self) -> t.StructField:
        """Parse the definition of a column."""
        name, data_type, nullable, comment = self.name(), self.data_type(), True, None
        while self.peek() in ("NOT", "COMMENT"):
            if self.accept("NOT", "NULL"):
                nullable = False
            else:
                self.expect("COMMENT")
                comment = self._text_value()
        if self.peek() in ("DEFAULT", "GENERATED", "PRIMARY", "UNIQUE", "CHECK", "REFERENCES", "CONSTRAINT"):
            raise unsupported(f"{self.peek()} in the definition of a column")
        return t.StructField(name, data_type, nullable, None if comment is None else {"comment": comment})

    def _partition(self) -> c.PartitionSpec:
        """Parse a PARTITION clause. The result is empty if there is none."""
        if not self.accept("PARTITION"):
            return ()
        return tuple(self.bracketed(lambda: (self.name(), self.value() if self.accept("=") else None)))

    def _required_partition(self) -> c.PartitionSpec:
        partition = self._partition()
        if not partition:
            self.fail("PARTITION")
        return partition

    def _query_with_text(self) -> tuple[object, str]:
        """Parse the query of a view. Returns it together with its text."""
        first, markers = self._curr, len(self._markers)
        query = self.query()
        if len(self._markers) > markers:
            raise ParseException(
                "The query of a view cannot have parameters.",
                "UNSUPPORTED_FEATURE.PARAMETER_MARKER_IN_UNEXPECTED_STATEMENT",
            )
        return query, self._text[first.start : self._prev.end + 1]

    # CREATE, DROP and ALTER

    def create(self) -> c.Command:
        """Parse CREATE DATABASE, CREATE TABLE or CREATE VIEW."""
        replaces = self.accept("OR", "REPLACE")
        is_global = self.accept("GLOBAL")
        temporary = self._one_of(words("TEMP TEMPORARY"))
        if is_global and not temporary:
            self.fail("TEMPORARY")
        lifetime = c.Lifetime.PERMANENT
        if temporary:
            lifetime = c.Lifetime.GLOBAL if is_global else c.Lifetime.SESSION
        if self.accept("VIEW"):
            return self._create_view(lifetime, replaces)
        if replaces and self.peek() == "TABLE":
            self.replace()
        if not temporary and not replaces:
            if self._one_of(_DATABASE):
                return self._create_database()
            external = self.accept("EXTERNAL")
            if self.accept("TABLE"):
                return self._create_table(external)
        self._raise_unsupported("CREATE TEMPORARY" if temporary else "CREATE")

    def replace(self) -> NoReturn:
        """Refuse REPLACE TABLE, as Spark does for tables of files."""
        raise AnalysisException(
            "A table of files cannot be replaced in one statement. Drop it first, or use INSERT OVERWRITE.",
            "UNSUPPORTED_FEATURE.TABLE_OPERATION",
        )

    def _create_database(self) -> c.Command:
        if_not_exists = self.accept("IF", "NOT", "EXISTS")
        command = c.CreateDatabase(self._object_name(), if_not_exists)
        while True:
            if (comment := self._comment()) is not None:
                command = replace(command, comment=comment)
            elif self.accept("LOCATION"):
                command = replace(command, location=self._text_value())
            elif self.accept("WITH", "DBPROPERTIES") or self.accept("WITH", "PROPERTIES"):
                command = replace(command, properties=self._pairs())
            else:
                return command

    def _create_table(self, external: bool) -> c.Command:
        if_not_exists, name = self.accept("IF", "NOT", "EXISTS"), self._object_name()
        like = self._object_name() if self.accept("LIKE") else None
        columns = self.bracketed(self._column) if self.peek() == "(" and not self.at_query(1) else []
        clauses: dict[str, Any] = {}
        while clause := self._table_clause(columns):
            if clause[0] in clauses:
                raise ParseException(f"The table's {clause[0].replace('_', ' ')} is given twice.", "DUPLICATE_CLAUSES")
            clauses[clause[0]] = clause[1]
        layout = c.Layout(**clauses)
        if external and layout.location is None:
            raise ParseException("An external table needs a LOCATION.", "_LEGACY_ERROR_TEMP_0035")
        query = self.query() if not like and (self.accept("AS") or self.at_query()) else None
        if query and columns:
            raise ParseException("A table takes its columns from its query, so list none.", "_LEGACY_ERROR_TEMP_0035")
        return c.CreateTable(name, layout, tuple(columns), if_not_exists, query, like)

    def _table_clause(self, columns: list[t.StructField]) -> tuple[str, object] | None:
        """Parse one clause of CREATE TABLE into the name and value of a field of `Layout`, or return None.

        A partition column that is declared with a type is appended to `columns`.
        """

        def partition_column() -> str:
            if self.peek(1) == "(":
                raise unsupported(f"partitioning by {self.peek().lower()}()", "Partition by a column.")
            if self.peek(1) in (",", ")"):
                return self.name()
            columns.append(self._column())
            return columns[-1].name

        if self.accept("USING") or self.accept("STORED", "AS"):
            return "format", ".".join(self.dotted_name()).lower()
        if self.accept("OPTIONS"):
            return "options", self._pairs()
        if self.accept("TBLPROPERTIES"):
            return "properties", self._pairs()
        if self.peek() in ("LOCATION", "COMMENT"):
            return self.take().lower(), self._text_value()
        if self.accept("PARTITIONED", "BY"):
            return "partition_by", tuple(self.bracketed(partition_column))
        if self.accept("CLUSTER BY"):
            return "cluster_by", self._names()
        if self.accept("CLUSTERED", "BY"):
            return "buckets", self._buckets()
        if self.peek() in ("ROW", "SKEWED", "STORED", "DEFAULT"):
            raise unsupported(f"{self.peek()} {self.peek(1)} in CREATE TABLE", "Say USING, with OPTIONS.")
        return None

    def _buckets(self) -> c.Buckets:
        def ascending() -> str:
            name = self.name()
            self.accept("ASC")
            return name

        columns = self._names()
        sorted_by = self.bracketed(ascending) if self.accept("SORTED", "BY") else ()
        self.expect("INTO")
        if not self.peek().isdecimal():
            self.fail("a number")
        count = int(self.take())
        self.expect("BUCKETS")
        return c.Buckets(count, columns, tuple(sorted_by))

    def _create_view(self, lifetime: c.Lifetime, replaces: bool) -> c.Command:
        if_not_exists, name = self.accept("IF", "NOT", "EXISTS"), self._object_name()
        temporary = lifetime is not c.Lifetime.PERMANENT
        if if_not_exists and (replaces or temporary):
            raise ParseException("IF NOT EXISTS goes with neither OR REPLACE nor TEMPORARY.", "INVALID_SQL_SYNTAX")
        listed = self.peek() == "("
        if temporary and (self.after_brackets() if listed else self.peek()) == "USING":
            fields = tuple(self.bracketed(self._column)) if listed else ()
            self.take()
            format = ".".join(self.dotted_name())
            options = self._pairs() if self.accept("OPTIONS") else {}
            return c.CreateFileView(name, lifetime, replaces, fields, format, options)
        columns = tuple(self.bracketed(lambda: (self.name(), self._comment()))) if listed else ()
        comment = self._comment()
        properties = self._pairs() if self.accept("TBLPROPERTIES") else {}
        if self.peek() == "WITH":
            raise unsupported("WITH SCHEMA in CREATE VIEW")
        self.expect("AS")
        query, text = self._query_with_text()
        return c.CreateView(name, query, text, lifetime, replaces, if_not_exists, columns, comment, properties)

    def drop(self) -> c.Command:
        """Parse DROP DATABASE, DROP TABLE or DROP VIEW."""
        kind = self._one_of(_DATABASE | {"TABLE", "VIEW"})
        if kind is None:
            self._raise_unsupported("DROP")
        if_exists, name = self.accept("IF", "EXISTS"), self._object_name()
        if kind in _DATABASE:
            return c.DropDatabase(name, if_exists, cascade=self._one_of(words("CASCADE RESTRICT")) == "CASCADE")
        self.accept("PURGE")
        return c.Drop(name, kind == "VIEW", if_exists)

    def alter(self) -> c.Command:
        """Parse ALTER TABLE or ALTER VIEW."""
        kind = self._one_of(words("TABLE VIEW"))
        if kind is None:
            self._raise_unsupported("ALTER")
        name = self._object_name()
        if self.accept("RENAME", "TO"):
            return c.Rename(name, self._object_name())
        if self.accept("ADD", "COLUMNS") or self.accept("ADD", "COLUMN"):
            columns = self.bracketed(self._column) if self.peek() == "(" else self.separated(self._column)
            return c.AddColumns(name, tuple(columns))
        if self.accept("RECOVER", "PARTITIONS"):
            return c.RecoverPartitions(name)
        if self.accept("SET", "TBLPROPERTIES"):
            return c.SetProperties(name, self._pairs())
        if self.accept("UNSET", "TBLPROPERTIES"):
            self.accept("IF", "EXISTS")
            return c.SetProperties(name, dict.fromkeys(self.bracketed(self._key)))
        if self.peek() == "ADD" and self.peek(1) in ("PARTITION", "IF"):
            self.take()
            if_not_exists = self.accept("IF", "NOT", "EXISTS")
            added = (self._required_partition(), *iter(self._partition, ()))
            if self.peek() == "LOCATION":
                raise unsupported("ADD PARTITION with a LOCATION", "Put its files under the table's folder.")
            return c.AddPartitions(name, added, if_not_exists)
        if self.peek() == "DROP" and self.peek(1) in ("PARTITION", "IF"):
            self.take()
            if_exists = self.accept("IF", "EXISTS")
            partitions = self.separated(self._required_partition)
            self.accept("PURGE")
            return c.DropPartitions(name, tuple(partitions), if_exists)
        self._raise_unsupported(f"ALTER {kind} ...")

    def repair(self) -> c.Command:
        """Parse REPAIR TABLE or MSCK REPAIR TABLE."""
        self.accept("REPAIR")
        self.expect("TABLE")
        return c.RecoverPartitions(self._object_name())

    # INSERT and TRUNCATE

    def insert(self) -> c.Insert:
        """Parse INSERT INTO or INSERT OVERWRITE."""
        overwrite = self.accept("OVERWRITE")
        if not overwrite:
            self.expect("INTO")
        elif self.accept("LOCAL", "DIRECTORY") or self.accept("DIRECTORY"):
            raise unsupported("INSERT OVERWRITE DIRECTORY", "Use the frame's write.")
        self.accept("TABLE")
        name, partition = self._object_name(), self._partition()
        if self.peek() in ("IF", "REPLACE", "WITH") and self.peek(1) in ("NOT", "WHERE", "("):
            self._raise_unsupported("INSERT ...")
        by_name = self.accept("BY", "NAME")
        columns = self._names() if not by_name and self.peek() == "(" and not self.at_query(1) else ()
        self._in_values = self.peek() == "VALUES"
        return c.Insert(name, self.query(), overwrite, partition, columns, by_name)

    def insert_after_with(self) -> c.Command:
        """Parse `WITH ... INSERT`, and attach the WITH clause to the inserted query."""
        clause = self._parse_with()
        self.expect("INSERT")
        command = self.insert()
        return replace(command, query=Whole(this=command.query, with_=clause))

    def truncate(self) -> c.Command:
        """Parse TRUNCATE TABLE."""
        self.expect("TABLE")
        return c.Truncate(self._object_name(), self._partition())

    # USE, SET, caching and refreshing

    def use(self) -> c.Command:
        """Parse USE."""
        if self.peek(1) not in (END, "."):
            self._one_of(_DATABASE | {"CATALOG"})
        return c.Use(self._object_name())

    def set(self) -> c.Command:
        """Parse SET CATALOG or SET TIME ZONE. `_setting` parses the other forms of SET."""
        if self.accept("CATALOG"):
            return c.Use((self._key(), "default"))
        self.expect("TIME", "ZONE")
        return c.SetTimeZone(None if self.accept("LOCAL") else self.value())

    def cache(self) -> c.Command:
        """Parse CACHE TABLE."""
        lazy = self.accept("LAZY")
        self.expect("TABLE")
        name = self._object_name()
        options = {key.lower(): value for key, value in self._pairs().items()} if self.accept("OPTIONS") else {}
        view = c.CreateView(name, *self._query_with_text()) if self.accept("AS") or self.peek() != END else None
        return c.Cache(name, options.get("storagelevel"), view, lazy)

    def uncache(self) -> c.Command:
        """Parse UNCACHE TABLE."""
        self.expect("TABLE")
        if_exists = self.accept("IF", "EXISTS")
        return c.Uncache(self._object_name(), if_exists)

    def clear(self) -> c.Command:
        """Parse CLEAR CACHE."""
        self.expect("CACHE")
        return c.Uncache()

    def refresh(self) -> c.Command:
        """Parse REFRESH TABLE, or REFRESH of a path."""
        if self.accept("TABLE"):
            return c.Refresh(self._object_name())
        if self.peek() != STRING:
            self._raise_unsupported("REFRESH")
        return c.RefreshPath(self.string())

    def analyze(self) -> c.Command:
        """Parse ANALYZE TABLE."""
        if not self.accept("TABLE"):
            self._raise_unsupported("ANALYZE")
        name, _ = self._object_name(), self._partition()
        self.expect("COMPUTE", "STATISTICS")
        if self.accept("FOR", "COLUMNS"):
            self.separated(self.name)
        elif not self.accept("NOSCAN"):
            self.accept("FOR", "ALL", "COLUMNS")
        return c.Analyze(name)

    # EXPLAIN, DESCRIBE and SHOW

    def explain(self) -> c.Command:
        """Parse EXPLAIN. Its mode is accepted and ignored."""
        self._one_of(words("EXTENDED FORMATTED CODEGEN COST"))
        if self.peek() in _RULES and self.peek() != "WITH":
            self._raise_unsupported("EXPLAIN")
        return c.Explain(self.query())

    def describe(self) -> c.Command:
        """Parse DESCRIBE of a database, a query, a table or a column."""
        if self.peek(1) != END:
            if self._one_of(_DATABASE):
                extended = self.accept("EXTENDED")
                return c.DescribeDatabase(self._object_name(), extended)
            if self.peek() in ("FUNCTION", "HISTORY", "DETAIL", "PROCEDURE"):
                self._raise_unsupported("DESCRIBE")
            if self.accept("QUERY") or self.peek() in (_QUERY_WORDS - {"TABLE"}) | {"("}:
                return c.DescribeQuery(self.query())
            self.accept("TABLE")
        extended = self.peek(1) != END and bool(self._one_of(words("EXTENDED FORMATTED")))
        name = self._object_name()
        if self.peek() in ("PARTITION", "AS") and self.peek(1) != END:
            self._raise_unsupported("DESCRIBE TABLE ...")
        return c.DescribeTable(name, extended, self.name() if self.at_name() else None)

    def show(self) -> c.Command:
        """Parse any SHOW statement."""
        if self.accept("CURRENT"):
            return c.Show("CURRENT") if self._one_of(_DATABASE) else self._raise_unsupported("SHOW CURRENT")
        if self.accept("CREATE", "TABLE"):
            return c.Show("CREATE TABLE", self._object_name())
        if self.accept("PARTITIONS"):
            return c.Show("PARTITIONS", self._object_name(), partition=self._partition())
        if self.accept("TBLPROPERTIES"):
            return c.Show("TBLPROPERTIES", self._object_name(), self.bracketed(self._key)[0] if self.peek() else None)
        if self.accept("COLUMNS"):
            name = self._from_or_in()
            if not name:
                self.fail("IN")
            return c.Show("COLUMNS", (*database, name[-1]) if (database := self._from_or_in()) else name)
        if origin := self._one_of(words("USER SYSTEM ALL")):
            self.expect("FUNCTIONS")
            subject = f"{origin} FUNCTIONS"
        elif self.accept("FUNCTIONS"):
            subject = "ALL FUNCTIONS"
        elif self._one_of(words("DATABASES SCHEMAS NAMESPACES")):
            subject = "DATABASES"
        elif self.peek() in ("TABLES", "VIEWS", "CATALOGS"):
            subject = self.take()
        else:
            self._raise_unsupported("SHOW")
        within = self._from_or_in()
        return c.Show(subject, within, self._text_value() if self.accept("LIKE") or self.peek() == STRING else None)

    def _from_or_in(self) -> c.Name:
        """Parse `IN name` or `FROM name`. The result is empty if neither comes next."""
        return self._object_name() if self._one_of(words("IN FROM")) else ()

    def _one_string(self) -> str:
        """Parse a single string literal. Unlike `string`, it does not join the next one, which may be a key's value."""
        text = self._curr.text
        self.take()
        return text


_RULES: dict[str, Callable[[_Statements], c.Command]] = {
    "ALTER": _Statements.alter,
    "ANALYZE": _Statements.analyze,
    "CACHE": _Statements.cache,
    "CLEAR": _Statements.clear,
    "CREATE": _Statements.create,
    "DESC": _Statements.describe,
    "DESCRIBE": _Statements.describe,
    "DROP": _Statements.drop,
    "EXPLAIN": _Statements.explain,
    "INSERT": _Statements.insert,
    "MSCK": _Statements.repair,
    "REFRESH": _Statements.refresh,
    "REPAIR": _Statements.repair,
    "REPLACE": _Statements.replace,
    "SET": _Statements.set,
    "SHOW": _Statements.show,
    "TRUNCATE": _Statements.truncate,
    "UNCACHE": _Statements.uncache,
    "USE": _Statements.use,
    "WITH": _Statements.insert_after_with,
}

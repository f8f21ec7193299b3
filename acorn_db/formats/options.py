"""The options of a reader, a writer, or a function over a text format."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from acorn_db.errors import IllegalArgumentException, unsupported


class Options:
    """Names match in any case. Where several names are given, the first that is set counts."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self.given = {name.lower(): value for name, value in options.items()}

    def get(self, *names: str) -> str | None:
        return next((self.given[name] for name in map(str.lower, names) if name in self.given), None)

    def text(self, *names: str, default: str) -> str:
        value = self.get(*names)
        return default if value is None else value

    def flag(self, *names: str, default: bool = False) -> bool:
        value = self.text(*names, default=str(default))
        if value.lower() not in ("true", "false"):
            raise IllegalArgumentException(f"The option {names[0]} must be true or false, not {value!r}.")
        return value.lower() == "true"

    def integer(self, *names: str, default: int) -> int:
        value = self.text(*names, default=str(default))
        try:
            return int(value)
        except ValueError:
            raise IllegalArgumentException(f"The option {names[0]} must be a whole number, not {value!r}.") from None

    def allow_only(self, *names: str, values: Collection[str]) -> None:
        """Refuse the values of an option that Spark would act on, and we do not."""
        value = self.get(*names)
        if value is not None and value.lower() not in map(str.lower, values):
            way_out = f"Leave it out, or set it to {' or '.join(values)}." if values else "Leave it out."
            raise unsupported(f"the option {names[0]}={value}", way_out)

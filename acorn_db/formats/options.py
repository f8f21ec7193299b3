"""The options of a reader, a writer, or a function over a text format."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from acorn_db.errors import IllegalArgumentException, unsupported


class Options:
    """Typed access to options, whose names match in any case.

    Where a method is given several names, the first that is set counts.
    """

    def __init__(self, options: Mapping[str, str]) -> None:
        self.given = {name.lower(): value for name, value in options.items()}

    def get(self, *names: str) -> str | None:
        """Return the option's value, or None if it is not set."""
        return next((self.given[name] for name in map(str.lower, names) if name in self.given), None)

    def text(self, *names: str, default: str) -> str:
        """Return the option's value, or `default` if it is not set."""
        value = self.get(*names)
        return default if value is None else value

    def flag(self, *names: str, default: bool = False) -> bool:
        """Return the option as a boolean. Raises unless it is `true` or `false`, in any case."""
        value = self.text(*names, default=str(default))
        if value.lower() not in ("true", "false"):
            raise IllegalArgumentException(f"The option {names[0]} must be true or false, not {value!r}.")
        return value.lower() == "true"

    def integer(self, *names: str, default: int) -> int:
        """Return the option as an integer. Raises if it is not one."""
        value = self.text(*names, default=str(default))
        try:
            return int(value)
        except ValueError:
            raise IllegalArgumentException(f"The option {names[0]} must be a whole number, not {value!r}.") from None

    def allow_only(self, *names: str, values: Collection[str]) -> None:
        """Raise if the option is set to anything but `values`. Spark would act on other values, and we do not."""
        value = self.get(*names)
        if value is not None and value.lower() not in map(str.lower, values):
            way_out = f"Leave it out, or set it to {' or '.join(values)}." if values else "Leave it out."
            raise unsupported(f"the option {names[0]}={value}", way_out)

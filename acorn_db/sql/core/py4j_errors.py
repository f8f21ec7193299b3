"""The classes that jobs import from `py4j.protocol` for an `except` clause. Acorn DB never raises them."""


class Py4JError(Exception):
    """A stand-in for the base class of Py4J's errors."""


class Py4JJavaError(Py4JError):
    """A stand-in for an exception from the JVM."""


class Py4JNetworkError(Py4JError):
    """A stand-in for a failed connection to the JVM."""

"""The classes that jobs import from `py4j.protocol` for an `except` clause. Acorn DB never raises them."""


class Py4JError(Exception):
    pass


class Py4JJavaError(Py4JError):
    pass


class Py4JNetworkError(Py4JError):
    pass

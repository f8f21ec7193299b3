"""Checks the errors of recorded cases that have no condition to compare. It runs on real PySpark too."""


def fails(action, *causes):
    """Whether `action` raises an error whose message holds one of `causes`. Any other error is passed on.

    Spark reports these errors as bare Java exceptions, so a case names the cause in Spark's words and in ours.
    """
    try:
        action()
    except Exception as error:
        if any(cause in str(error) for cause in causes):
            return True
        raise
    return False

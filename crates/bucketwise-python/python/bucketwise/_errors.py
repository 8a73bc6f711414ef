"""The exceptions that the extension module raises."""


class BucketwiseError(ValueError):
    """A request was refused, or failed on its data."""


class ColumnError(BucketwiseError, KeyError):
    """No column or output has the name that was given."""

    # KeyError would put the whole message in quotes.
    __str__ = BaseException.__str__


class ColumnTypeError(BucketwiseError, TypeError):
    """A column's type does not suit what was asked of it."""


class SumOverflowError(BucketwiseError, OverflowError):
    """A finished sum does not fit its type."""

"""The warning category of the pytest plugin. Users' warning filters name this module, so it must not move."""


class TokenizerWarning(UserWarning):
    """A finding that does not fail its test."""

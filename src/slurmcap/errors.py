"""The errors that a user can act on. Anything else that escapes is a bug."""


class SlurmcapError(Exception):
    """A refusal whose message gives the cause and then the way out."""


class TemporaryError(SlurmcapError):
    """A failure that may pass by itself, so a retry can help."""

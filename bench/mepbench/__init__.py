"""The parts of maint/bench."""


class BenchError(Exception):
    """Something that the user can put right. The text says what."""

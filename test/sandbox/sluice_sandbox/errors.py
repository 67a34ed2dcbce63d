"""The one exception of the package."""


class SandboxError(Exception):
    """A part of the sandbox failed. The text is meant for people."""

"""The name under which gene matching imports `respelled`."""

from invarix.io.ids import respelled

__all__ = ["respelled"]

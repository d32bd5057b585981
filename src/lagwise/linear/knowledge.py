"""Moved to `lagwise.knowledge`."""

from lagwise.knowledge import *  # noqa: F403

"""The same names as `moorage.core.changes`, for the modules that import them from here."""

from moorage.core.changes import *  # noqa: F403

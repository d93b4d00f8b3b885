"""The same names as `moorage.core.changes`, for the modules that import them from here."""

from moorage.core.changes import PASSWORD, RELEASE, Change, FieldChange, Operation, dig, field_changes, field_step

__all__ = ["PASSWORD", "RELEASE", "Change", "FieldChange", "Operation", "dig", "field_changes", "field_step"]

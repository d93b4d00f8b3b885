"""A Problem as a GitHub workflow command, which marks its line in the pull request."""

from moorage.core.problems import Problem

_IN_MESSAGES = "%\r\n"
_IN_PROPERTIES = _IN_MESSAGES + ":,"


def annotation(problem: Problem) -> str:
    title = ": ".join(filter(None, (problem.system, problem.path))) or "moorage"
    properties = {"file": problem.file, "line": problem.line, "col": problem.column, "title": title}
    listed = ",".join(f"{key}={_escaped(str(value), _IN_PROPERTIES)}" for key, value in properties.items())
    return f"::{problem.severity} {listed}::{_escaped(problem.message, _IN_MESSAGES)}"


def _escaped(text: str, specials: str) -> str:
    """As the Actions runner expects, so that text cannot start another command."""
    return "".join(f"%{ord(char):02X}" if char in specials else char for char in text)

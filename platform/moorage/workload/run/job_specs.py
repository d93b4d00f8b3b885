"""The `jobs` and `migrate` keys of a component."""

from typing import Annotated

from pydantic import AfterValidator, Field

from moorage.core.models import Spec
from moorage.core.scalars import Duration, Text, seconds
from moorage.core.schedule import Schedule


def _lasting_up_to(most: str) -> AfterValidator:
    def check(duration: str) -> str:
        if not 0 < seconds(duration) <= seconds(most):
            raise ValueError(f"{duration} is out of range; write a time from 1s to {most}")
        return duration

    return AfterValidator(check)


def _not_empty(command: list[str]) -> list[str]:
    if not command:
        raise ValueError("there is nothing to run; list the program and its arguments")
    return command


class TaskSpec(Spec):
    command: Annotated[list[Text], AfterValidator(_not_empty)] = Field(description="The program and its arguments.")


class JobSpec(TaskSpec):
    """A command with the component's image, variables and network access."""

    schedule: Schedule | None = Field(
        None, description="Five cron fields in UTC, or a macro such as `@daily`. Default: once, after each release."
    )
    timeout: Annotated[Duration, _lasting_up_to("168h")] = Field("1h", description="A run is stopped after this.")


class MigrateSpec(TaskSpec):
    """A command that must succeed before a version's pods start."""

    # Short, since the cluster's next deploy waits for this one.
    timeout: Annotated[Duration, _lasting_up_to("30m")] = Field("5m", description="It fails after this; up to 30m.")

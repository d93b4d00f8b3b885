"""Canary and blue-green releases, which Argo Rollouts carries out."""

from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from moorage.core.models import Json, Spec
from moorage.core.objects import present
from moorage.core.part import Transition
from moorage.core.problems import remedy, shown
from moorage.core.scalars import Name, matching, seconds, whole
from moorage.workload.run.analyses import HASH_ARGUMENT, LIBRARY, AnalysisSpec

ARGO_ROLLOUTS = "argo-rollouts"
ROLLING, CANARY, BLUE_GREEN = "rolling", "canary", "blueGreen"
_BY_HAND = "manual"

Pause = Annotated[str, matching(r"manual|([0-9]{1,5}[hms])+", "a pause", "write a time like 5m, or manual")]


class StepSpec(Spec):
    """One step of a canary: exactly one of `weight` and `pause`."""

    weight: Annotated[int, whole(1, 100)] | None = Field(None, description="The new version's percentage of the pods.")
    pause: Pause | None = Field(None, description="A time, or `manual` to wait for a person.")

    @model_validator(mode="after")
    def _is_one_step(self) -> Self:
        if (self.weight is None) == (self.pause is None):
            raise ValueError("this is not exactly one step; write {weight: 25} or {pause: 5m}")
        return self

    def body(self) -> Json:
        return {"pause": _timed("duration", self.pause)} if self.pause else {"setWeight": self.weight}


def _by_name(value: object) -> object:
    is_names = isinstance(value, list) and all(isinstance(item, str) for item in value)
    return dict.fromkeys(value) if is_names and isinstance(value, list) else value


_Analyses = Annotated[dict[Name, AnalysisSpec], BeforeValidator(_by_name, dict[Name, AnalysisSpec] | list[str])]


class RolloutSpec(Spec):
    """A strategy alone is short for `{strategy: ...}`. An instance's replaces the component's whole."""

    short_type = "string"

    strategy: Literal["rolling", "canary", "blueGreen"] = Field("rolling", description="`rolling` is a Deployment.")
    steps: list[StepSpec] = Field([], description="For `canary`. Default: 25%, then 50%, for three minutes each.")
    pause: Pause | None = Field(None, description="For `blueGreen`: a time, or `manual`, before traffic switches.")
    analyses: _Analyses = Field(
        {}, description="By name, or a list of names. One that fails brings the old version back."
    )

    @model_validator(mode="after")
    def _keys_fit_the_strategy(self) -> Self:
        for key, strategies in (("steps", [CANARY]), ("pause", [BLUE_GREEN]), ("analyses", [CANARY, BLUE_GREEN])):
            if getattr(self, key) and self.strategy not in strategies:
                raise ValueError(f"{key} has no effect here; remove it, or set strategy: {' or '.join(strategies)}")
        for name, analysis in self.analyses.items():
            if not analysis.query and name not in LIBRARY:
                raise ValueError(f"unknown analysis {shown(name)}; {remedy(name, LIBRARY, 'give it a query')}")
        pauses = [step.pause for step in self.steps if step.pause]
        if self.analyses and self.steps and _BY_HAND not in pauses and sum(map(seconds, pauses)) < 120:
            raise ValueError("the canary would be over before an analysis could fail; pause for 2m or more in all")
        return self

    @property
    def by_argo(self) -> bool:
        return self.strategy != ROLLING

    def body(self, name: str) -> Json:
        """A Rollout's `strategy`. Its Service and its AnalysisTemplate are both called `name`."""
        judged = {
            "templates": [{"templateName": name}],
            "args": [{"name": HASH_ARGUMENT, "valueFrom": {"podTemplateHashValue": "Latest"}}],
        }
        analysis = judged if self.analyses else None
        if self.strategy == CANARY:
            default = (StepSpec(weight=25), StepSpec(pause="3m"), StepSpec(weight=50), StepSpec(pause="3m"))
            steps = [step.body() for step in self.steps or default]
            # Until the first pods are ready it would find nothing, and Argo pauses after a few such results.
            first = next((index + 1 for index, step in enumerate(steps) if "setWeight" in step), 0)
            analysis = analysis and analysis | present(startingStep=first if 0 < first < len(steps) else None)
            return {CANARY: present(maxUnavailable=0, maxSurge="25%", steps=steps, analysis=analysis)}
        # After the switch, since only then do the new pods get requests to be judged by.
        own = present(activeService=name, autoPromotionEnabled=self.pause != _BY_HAND, postPromotionAnalysis=analysis)
        return {BLUE_GREEN: own | _timed("autoPromotionSeconds", self.pause)}


def rollout_transition(old: Json, rollout: RolloutSpec, is_scaled: bool) -> Iterable[Transition]:
    was = old.get("rollout", ROLLING)
    if was == BLUE_GREEN and not rollout.by_argo:
        yield Transition(
            "rollout",
            "Argo keeps the Service on the Rollout's pods until they are gone, which would leave a gap; "
            "first deploy rollout: canary, then turn it off",
        )
    elif (was != ROLLING) != rollout.by_argo and is_scaled:
        yield Transition(
            "rollout",
            "the new pods would start from one replica while the old ones stop; "
            "make this switch with fixed replicas, and set scale in the change after it",
        )


def _timed(key: str, pause: str | None) -> Json:
    return {key: seconds(pause)} if pause and pause != _BY_HAND else {}

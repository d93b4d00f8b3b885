"""Prometheus queries that decide whether a new version may go on."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, Field, WithJsonSchema, model_validator

from moorage.core.models import Json, Spec
from moorage.core.objects import Object, manifest, present
from moorage.core.scalars import matching
from moorage.core.signals import REQUESTS

ARGO = "argoproj.io/v1alpha1"
HASH_ARGUMENT = "version"
PODS = "$PODS"

_MEASUREMENTS_AFTER_SWITCH = 6


# Each is a query, and the most that passes.
LIBRARY = {
    "restarts": (f"sum(kube_pod_container_status_restarts_total{{{PODS}}})", "0"),
    "error-rate": (
        f'(sum(rate({REQUESTS}_count{{{PODS},http_response_status_code=~"5.."}}[2m])) or vector(0))'
        f" / sum(rate({REQUESTS}_count{{{PODS}}}[2m]))",
        "0.05",
    ),
    "latency": (f"histogram_quantile(0.95, sum by (le) (rate({REQUESTS}_bucket{{{PODS}}}[2m])))", "1"),
}


def _no_template(query: str) -> str:
    if "{{" in query or not query.strip():
        raise ValueError(f"write a PromQL query with no '{{{{', which Argo would fill in; {PODS} selects the new pods")
    return query


Bound = Annotated[
    str,
    matching(r"-?[0-9]{1,15}(\.[0-9]{1,15})?", "a number", "write it like 0.05"),
    WithJsonSchema({"type": ["string", "number"]}),
]


class AnalysisSpec(Spec):
    """A measure of the new pods. `restarts`, `error-rate` and `latency` come with a query and a `max`."""

    query: Annotated[str, AfterValidator(_no_template)] | None = Field(
        None, description="PromQL that gives one number. `$PODS` stands for the label matchers of the new pods."
    )
    min: Bound | None = Field(None, description="The least that passes.")
    max: Bound | None = Field(None, description="The most that passes.")

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if self.query and not (self.min or self.max):
            raise ValueError("nothing says which results pass; add min or max")
        if self.min and self.max and float(self.min) > float(self.max):
            raise ValueError(f"min {self.min} is above max {self.max}; lower it, or raise max")
        return self


def analysis_template(
    name: str, namespace: str, analyses: Mapping[str, AnalysisSpec], prometheus: str, *, ends_by_itself: bool
) -> Object:
    pods = f'namespace="{namespace}",pod=~"{name}-{{{{args.{HASH_ARGUMENT}}}}}-.*"'
    metrics = [
        _metric(key, analysis, pods, prometheus) | present(count=_MEASUREMENTS_AFTER_SWITCH if ends_by_itself else None)
        for key, analysis in sorted(analyses.items())
    ]
    return Object(
        manifest(ARGO, "AnalysisTemplate", name, spec={"args": [{"name": HASH_ARGUMENT}], "metrics": metrics})
    )


def _metric(name: str, analysis: AnalysisSpec, pods: str, prometheus: str) -> Json:
    query, most = (analysis.query, analysis.max) if analysis.query else LIBRARY[name]
    bounds = {">=": analysis.min, "<=": analysis.max or most}
    within = " && ".join(f"result[0] {sign} {bound}" for sign, bound in bounds.items() if bound)
    # NaN is a ratio of no requests. An empty result meets neither condition, so the rollout waits for a person.
    passes = f"isNaN(result[0]) || ({within})"
    return {
        "name": name,
        "initialDelay": "1m",
        "interval": "30s",
        "failureLimit": 1,
        "inconclusiveLimit": 3,
        "successCondition": f"len(result) > 0 && ({passes})",
        "failureCondition": f"len(result) > 0 && !({passes})",
        "provider": {"prometheus": {"address": prometheus, "query": query.replace(PODS, pods)}},
    }

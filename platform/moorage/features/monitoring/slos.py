"""Objectives, which Sloth turns into recording rules and burn-rate alerts."""

from collections.abc import Mapping

from moorage.core.models import Json
from moorage.core.objects import Object, manifest
from moorage.core.promql import WINDOW, confined
from moorage.core.signals import REQUESTS, series
from moorage.workload.signals import BUCKETS, FAILED, SloSpec


def service_level(component: str, slos: Mapping[str, SloSpec], namespace: str, labels: Mapping[str, str]) -> Object:
    listed = [
        {
            "name": name,
            "objective": float(slo.objective),
            "sli": {"events": _events(slo, component, namespace)},
            "alerting": {
                "name": "ErrorBudgetBurning",
                "annotations": {"summary": f"{component} is spending the error budget of {name} too fast."},
                "pageAlert": {"labels": {"severity": "critical"}},
                "ticketAlert": {"labels": {"severity": "warning"}},
            },
        }
        for name, slo in sorted(slos.items())
    ]
    # Sloth joins the service and an objective's name with '-', which must not make two components' the same.
    spec = {"service": f"{namespace}.{component}.slo", "labels": {**labels, "part": component}, "slos": listed}
    body = manifest("sloth.slok.dev/v1", "PrometheusServiceLevel", f"slos.{component}", spec=spec)
    return Object(body, ready_when="promOpRulesGenerated=true", wait_seconds=0)


def _events(slo: SloSpec, component: str, namespace: str) -> Json:
    if slo.errors and slo.total:
        return {"errorQuery": confined(slo.errors, namespace), "totalQuery": confined(slo.total, namespace)}

    def rate(end: str, *more: str) -> str:
        return f"sum(rate({series(f'{REQUESTS}_{end}', namespace, *more, component=component)}[{WINDOW}]))"

    errors = f"{rate('count', FAILED)} or vector(0)"
    if slo.within:
        # Prometheus 3 stores the bound 1 as 1.0.
        bound = f'le=~"{BUCKETS[slo.within]:g}(.0)?"'.replace(".", "[.]")
        errors = f"{rate('count')} - {rate('bucket', bound)}"
    # With no requests there is no ratio. NaN would spoil the sum over the 30 days.
    return {"errorQuery": errors, "totalQuery": f"{rate('count')} > 0"}

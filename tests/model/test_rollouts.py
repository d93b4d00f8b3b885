"""Canary and blue-green releases."""

import pytest

from moorage.core.objects import ceded_fields
from moorage.report.compare import compare
from moorage.workload.run.rollouts import RolloutSpec
from support.fleets import OPERATORS, accepted, body, cluster, described, objects, refusal, service, system

CLUSTERS = {"dev": cluster(operators=OPERATORS | {"argo-rollouts": "provided"}, prometheus="http://prom.mon:9090")}
SCALE = {"max": 5, "on": {"cpu": 70}}


def shop(rollout="rolling", **keys):
    return system(components={"api": service(rollout=rollout, **keys)})


def planned(*args, after=None, **keys):
    return accepted(shop(*args, **keys), clusters=CLUSTERS, after=after)


def test_a_rollout_takes_the_deployments_place_with_the_same_pods():
    plain, canary = planned(scale=SCALE), planned("canary", scale=SCALE)
    assert ("Deployment", "shop-dev", "api") not in objects(canary)
    spec = body(canary, "Rollout", "api")["spec"]
    assert all(spec[key] == body(plain, "Deployment", "api")["spec"][key] for key in ("template", "selector"))
    assert spec["strategy"]["canary"]["steps"][:2] == [{"setWeight": 25}, {"pause": {"duration": 180}}]
    assert spec["strategy"]["canary"]["maxUnavailable"] == 0 and "replicas" not in spec
    assert body(canary, "HorizontalPodAutoscaler", "api")["spec"]["scaleTargetRef"]["kind"] == "Rollout"


def test_blue_green_starts_after_its_service_and_may_wait_for_a_person():
    built = objects(planned({"strategy": "blueGreen", "pause": "manual"}))["Rollout", "shop-dev", "api"]
    assert built.body["spec"]["strategy"] == {"blueGreen": {"activeService": "api", "autoPromotionEnabled": False}}
    assert "Service/api" in built.after


@pytest.mark.parametrize(
    ("strategy", "key", "count"), [("canary", "analysis", None), ("blueGreen", "postPromotionAnalysis", 6)]
)
def test_analyses_ask_about_the_new_pods_alone(strategy, key, count):
    analyses = {"restarts": {"max": 2}, "sales": {"query": "sum(rate(sales_total{$PODS}[1m]))", "min": 0.5}}
    verdict = planned({"strategy": strategy, "analyses": analyses})
    assert body(verdict, "Rollout", "api")["spec"]["strategy"][strategy][key]["templates"] == [{"templateName": "api"}]
    restarts, sales = body(verdict, "AnalysisTemplate", "api")["spec"]["metrics"]
    assert "result[0] <= 2" in restarts["successCondition"] and "result[0] >= 0.5" in sales["successCondition"]
    assert sales["provider"]["prometheus"] == {
        "address": "http://prom.mon:9090",
        "query": 'sum(rate(sales_total{namespace="shop-dev",pod=~"api-{{args.version}}-.*"}[1m]))',
    }
    # Outside the background, Argo refuses an interval with no count.
    assert sales.get("count") == count


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ({}, {"rollout": "canary"}, None),
        ({}, {"rollout": "blueGreen"}, None),
        ({"rollout": "canary"}, {}, None),
        ({"rollout": "blueGreen", "scale": SCALE}, {"rollout": "canary", "scale": SCALE}, None),
        ({"scale": SCALE}, {"rollout": "canary", "replicas": 3}, None),
        ({"rollout": "blueGreen"}, {}, "first deploy rollout: canary"),
        ({"replicas": 5}, {"rollout": "canary", "scale": SCALE}, "with fixed replicas"),
        ({"rollout": "canary", "scale": SCALE}, {"scale": SCALE}, "with fixed replicas"),
    ],
)
def test_a_switch_that_would_leave_a_gap_takes_a_step_between(old, new, message):
    if message:
        assert message in refusal(shop(**new), clusters=CLUSTERS, after=planned(**old))
    else:
        changes = compare(planned(**old), planned(**new, after=planned(**old)))
        assert "rollout " in described([change for change in changes if change.part.name == "api"])


REFUSED = {
    "unknown analysis 'errors'": shop({"strategy": "canary", "analyses": ["errors"]}),
    "add min or max": shop({"strategy": "canary", "analyses": {"a": {"query": "up"}}}),
    "Argo would fill in": shop({"strategy": "canary", "analyses": {"a": {"query": "{{args.x}}", "max": 1}}}),
    "is not a number": shop({"strategy": "canary", "analyses": {"restarts": {"max": "1 || true"}}}),
    "steps has no effect": shop({"strategy": "blueGreen", "steps": [{"weight": 5}]}),
    "exactly one step": shop({"strategy": "canary", "steps": [{"weight": 5, "pause": "1m"}]}),
    "before an analysis could fail": shop({"strategy": "canary", "steps": [{"weight": 5}], "analyses": ["restarts"]}),
    "a worker has none": shop("blueGreen", type="worker"),
    "two versions at once": shop("canary", volumes={"data": {"path": "/data", "size": "1Gi"}}),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_a_rollout_that_cannot_work_is_refused(message, entry):
    assert message in refusal(entry, clusters=CLUSTERS)


def test_a_canary_needs_argo_in_the_cluster():
    assert "needs the operator argo-rollouts" in refusal(shop("canary"))


def test_analyses_need_a_prometheus():
    blind = {"dev": cluster(operators=CLUSTERS["dev"]["operators"])}
    accepted(shop("canary"), clusters=blind)
    assert "no Prometheus to ask" in refusal(shop({"strategy": "canary", "analyses": ["latency"]}), clusters=blind)


def test_the_selector_stays_argos_on_the_way_from_blue_green_to_canary():
    ceded = {
        strategy: ceded_fields(body(planned(strategy), "Service", "api"))
        for strategy in ("rolling", "canary", "blueGreen")
    }
    assert ceded == {"rolling": [], "canary": ["spec.selector"], "blueGreen": ["spec.selector"]}


def test_a_canarys_analysis_starts_once_its_first_pods_are_ready():
    def starting_step(*steps):
        spec = RolloutSpec.model_validate({"strategy": "canary", "steps": list(steps), "analyses": ["restarts"]})
        return spec.body("api")["canary"]["analysis"]["startingStep"]

    assert starting_step() == 1
    assert starting_step({"pause": "1m"}, {"weight": 10}, {"pause": "5m"}) == 2

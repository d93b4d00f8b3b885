"""Canaries through Argo Rollouts, and scaling through KEDA and metrics-server."""

import json

from moorage.core.objects import manifest
from node.fleet import CLIENT, app
from node.rig.images import PROMETHEUS
from node.rig.machine import wait_until
from node.rig.manifests import listening, placed


def prometheus(fleet):
    """Scrapes the pods of `shop`, and gives its URL."""
    labels = {"__meta_kubernetes_namespace": "namespace", "__meta_kubernetes_pod_name": "pod"}
    pods = {
        "job_name": "pods",
        "scrape_interval": "5s",
        "kubernetes_sd_configs": [{"role": "pod", "namespaces": {"names": [fleet.namespace("shop")]}}],
        "relabel_configs": [{"source_labels": [source], "target_label": name} for source, name in labels.items()],
    }
    config = manifest("v1", "ConfigMap", "prometheus", data={"config.yaml": json.dumps({"scrape_configs": [pods]})})
    fleet.cluster.apply(manifest("v1", "Namespace", fleet.outside), placed(fleet.outside, config))
    container = {
        "image": PROMETHEUS,
        "command": ["prometheus", "--config.file=/config/config.yaml", "--storage.tsdb.path=/tmp/data"],
        "volumeMounts": [{"name": "config", "mountPath": "/config"}],
        **listening(9090),
    }
    volumes = [{"name": "config", "configMap": {"name": "prometheus"}}]
    return f"http://{fleet.serve('prometheus', container, ports=[9090], role='view', volumes=volumes)}:9090"


def test_a_bad_canary_is_rolled_back_and_one_that_cannot_start_fails_the_run(fleet, cluster):
    cluster.require("argo-rollouts")
    fleet.config["prometheus"] = prometheus(fleet)
    rollout = {
        "strategy": "canary",
        "steps": [{"weight": 50}, {"pause": "10m"}],
        "analyses": {"faults": {"query": "sum(app_faulty{$PODS})", "max": 0}},
    }
    api = app(replicas=2, rollout=rollout, allowIngressFrom=[{"namespace": fleet.outside}])
    fleet.declare(fleet.system("shop", {"api": api}))
    fleet.up()

    def release(tag, code=0, **keys):
        fleet.change(
            "systems/shop.yaml", lambda entry: entry["components"].update(api=entry["components"]["api"] | keys)
        )
        fleet.pin("shop/api", tag)
        return fleet.up(code=code)

    def state():
        (part,) = fleet.moorage("status", fleet.stack, "--format=json", code=None).json
        return part["health"], part["running"]

    # It starts slowly, which must not count against it.
    release("1.0.1", env={"FAULTY": "1"}, command=["sh", "-c", "sleep 20; exec python3 /app/server.py"])
    assert state() == ("progressing", ["1.0.0", "1.0.1"])
    (run,) = fleet.get("shop", "analysisruns")["items"]
    ready = [one["status"]["conditions"] for one in fleet.get("shop", "pods")["items"] if "FAULTY" in str(one["spec"])]
    assert run["metadata"]["creationTimestamp"] >= max(one["lastTransitionTime"] for one in ready[0])
    wait_until("the old version", lambda: state() == ("failing", ["1.0.0"]), 300)
    assert fleet.ask("shop/api") == "1.0.0"

    fleet.configure(wait="45s")
    ran = release("1.0.2", code=1, env={}, command=["sh", "-c", "echo no such table; exit 1"])
    assert "no such table" in ran.err

    fleet.configure(wait=True)
    release("1.0.0", command=[])
    wait_until("health", lambda: state() == ("healthy", ["1.0.0"]))


def test_a_queue_scales_a_worker_from_zero_and_cpu_scales_a_service(fleet, cluster):
    cluster.require("keda", "metrics-server")
    on_queue = {"min": 0, "max": 2, "on": {"cache": "cache", "list": "jobs", "length": 5}}
    busy = "python3 -c 'import time\nwhile True: sum(range(200_000)); time.sleep(0.1)'"
    small = {"requests": {"cpu": "10m", "memory": "32Mi"}, "limits": {"memory": "128Mi"}}
    components = {
        "api": app(uses=["cache"]),
        "worker": app("worker", uses=["cache"], command=[*CLIENT, "work"], scale=on_queue),
        "busy": app(
            "worker", command=["sh", "-c", busy], resources=small, scale={"min": 1, "max": 2, "on": {"cpu": 50}}
        ),
    }
    fleet.declare(fleet.system("shop", components, resources={"cache": {"type": "cache"}}))
    fleet.up()

    def replicas(name):
        return fleet.get("shop", "deployment", name)["spec"]["replicas"]

    def cache(*command):
        return fleet.kubectl("shop", "exec", "shop-cache-0", "--", "valkey-cli", *command).out.strip()

    def workers():
        return fleet.get("shop", "pods", "--selector=moorage.dev/component=worker")["items"]

    wait_until("the worker to sleep", lambda: replicas("worker") == 0 and not workers())
    assert cache("rpush", "jobs", "one", "two") == "2"
    wait_until("the worker to empty the queue", lambda: cache("llen", "jobs") == "0")
    assert replicas("worker") >= 1
    wait_until("a second busy pod", lambda: replicas("busy") == 2, 300)
    assert fleet.moorage("preview", fleet.stack, "--format=json").json["changes"] == []
    fleet.moorage("drift", fleet.stack)

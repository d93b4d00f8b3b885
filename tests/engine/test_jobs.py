"""Migrations against the real Job controller. With no nodes, the test ends each pod itself."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from support.fleets import service


def test_a_failed_migration_leaves_the_old_version_and_is_retried_by_the_next_up(live):
    def declare(tag, **keys):
        api = service(
            replicas=0,
            migrate={"command": ["migrate"]},
            jobs={"report": {"command": ["report"], "schedule": "0 0 1 jan *"}},
            configs={"app": {"path": "/etc/app", "data": {"app.yaml": f"made-for: {tag}"}}},
            **keys,
        )
        worker = {"type": "worker", "imageFrom": "api", "replicas": 0}
        pins = {f"pins/shop/{live.stack}.yaml": f"api: {{tag: '{tag}'}}"}
        live.declare(live.system("shop", {"worker": worker, "api": api}), live.system("idle", idle), files=pins)

    def kubectl(*args):
        return live.plane.kubectl(f"--namespace={live.namespace('shop')}", *args)

    def listed(kind, *args):
        return json.loads(kubectl("get", kind, "--output=json", *args))["items"]

    def up_while_the_migration_ends(phase, **keys):
        with ThreadPoolExecutor() as pool:
            running = pool.submit(live.up, **keys)
            while not running.done():
                for pod in listed("pods", "--field-selector=status.phase=Pending"):
                    ended = json.dumps({"status": {"phase": phase}})
                    kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", f"--patch={ended}")
                time.sleep(1)
            return running.result()

    def tags():
        specs = [one["spec"] for one in listed("deployments")]
        specs += [one["spec"]["jobTemplate"]["spec"] for one in listed("cronjobs")]
        return [spec["template"]["spec"]["containers"][0]["image"].rpartition(":")[2] for spec in specs]

    live.outside_sandbox, idle = True, {"api": service(replicas=0)}
    declare("1")
    up_while_the_migration_ends("Succeeded")
    assert tags() == ["1", "1", "1"] and live.planned() == []

    declare("2")
    ran = up_while_the_migration_ends("Failed", code=1)
    assert "runs its migration" in ran.out and "FAILED: shop: Job api-migrate-" in ran.err
    assert tags() == ["1", "1", "1"]
    (failed,) = (job["metadata"] for job in listed("jobs") if job["status"].get("failed"))
    assert "BackoffLimitExceeded" in ran.err or "backoff limit" in ran.err
    assert "backoff limit" in live.moorage("status", live.stack, "--system", "shop", code=None).out

    declare("2", typo="holds it")
    up_while_the_migration_ends("Succeeded", code=1)
    assert live.get("shop", "job", failed["name"])["metadata"]["uid"] == failed["uid"]

    declare("2")
    up_while_the_migration_ends("Succeeded")
    (retried,) = (job["metadata"] for job in listed("jobs"))
    assert retried["name"] == failed["name"] and retried["uid"] != failed["uid"]
    assert tags() == ["2", "2", "2"] and live.planned() == []
    live.moorage("drift", live.stack)

import subprocess

import pytest
import valkey

from moorage.source.programs import search_path
from support.pods import Host
from support.tools import VALKEY, require


def test_the_cache_serves_its_users_refuses_others_and_keeps_its_data(live, tmp_path, request):
    require(VALKEY)
    entry = live.with_resource(
        {"type": "cache", "memory": "100Mi", "maxmemoryPolicy": "noeviction", "persistence": True}
    )
    entry["components"]["api"]["scale"] = {"max": 3, "on": {"cache": "store", "list": "jobs", "length": 5}}
    live.cluster["operators"] = live.cluster["operators"] | {"keda": "provided"}
    live.declare(entry)
    live.plain_up()
    host = Host(live, "shop", tmp_path)
    request.addfinalizer(host.stop)
    port = host.port("shop-store-0", 6379)

    def on_loopback(pod, args):
        return [*(str(port) if word == "6379" else word for word in args), "--bind", "127.0.0.1"]

    host.start("shop-store", 0, on_loopback, 6379)
    given = host.variables("deployment", "api")
    client = valkey.from_url(given["REDIS_URL"])
    client.set("basket", "full")
    assert (
        client.config_get("maxmemory*").items()
        >= {"maxmemory": str(80 * 2**20), "maxmemory-policy": "noeviction"}.items()
    )
    assert host.local(f"{given['REDIS_HOST']}:{given['REDIS_PORT']}") == f"127.0.0.1:{port}"
    assert valkey.Valkey("127.0.0.1", port, password=given["REDIS_PASSWORD"]).ping()
    for password in ("wrong", None):
        with pytest.raises(valkey.AuthenticationError):
            valkey.Valkey("127.0.0.1", port, password=password).ping()

    client.rpush("jobs", "one", "two")
    assert backlog_as_keda_reads_it(live, host) == 2

    probe = on_loopback(
        None, host.pod_spec("statefulset", "shop-store")["containers"][0]["readinessProbe"]["exec"]["command"]
    )[:-2]
    own = host.variables("statefulset", "shop-store")
    assert [
        subprocess.run(probe, env={**env, "PATH": search_path()}, capture_output=True).returncode for env in (own, {})
    ] == [0, 1]

    host.stop()
    host.start("shop-store", 0, on_loopback, 6379)
    assert valkey.from_url(given["REDIS_URL"], retry_on_error=[valkey.BusyLoadingError]).get("basket") == b"full"


def backlog_as_keda_reads_it(live, host):
    (trigger,) = live.get("shop", "scaledobject", "api")["spec"]["triggers"]
    login = live.get("shop", "triggerauthentication", trigger["authenticationRef"]["name"])["spec"]["secretTargetRef"]
    given = {one["parameter"]: live.secret("shop", one["name"])[one["key"]] for one in login}
    client = valkey.from_url(host.local(f"redis://{given['host']}:{given['port']}"), password=given["password"])
    return client.eval("return redis.call('llen', KEYS[1])", 1, trigger["metadata"]["listName"])

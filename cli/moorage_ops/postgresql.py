"""Queries on a running database server, as its superuser."""

from moorage.core.models import Json
from moorage.core.objects import manifest
from moorage.kinds.database.spec import API
from moorage_stacks.kube import Kube, key_of


def live_server(kube: Kube, namespace: str, name: str) -> Json | None:
    body = manifest(API, "Cluster", name)
    body["metadata"]["namespace"] = namespace
    return kube.existing([body]).get(key_of(body))


def query(kube: Kube, server: Json, sql: str, database: str = "postgres") -> list[list[str]]:
    """`server` is a live Cluster that has a primary."""
    pod = (f"--namespace={server['metadata']['namespace']}", server["status"]["currentPrimary"], "--container=postgres")
    # Through a variable, as psql would read a name with '=' in it as connection settings.
    psql = ("env", f"PGDATABASE={database}", "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql)
    # The last flag wins: a query may take longer than a request.
    return [line.split("|") for line in kube.run("exec", "--request-timeout=0", *pod, "--", *psql).splitlines()]

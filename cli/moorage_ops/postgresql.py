"""Queries on a running database server, as its superuser."""

from moorage.core.models import Json
from moorage.kinds.database.spec import API
from moorage_stacks.kube import Kube, stub


def live_server(kube: Kube, namespace: str, name: str) -> Json | None:
    return kube.get(stub(API, "Cluster", namespace, name))


def query(kube: Kube, server: Json, sql: str, database: str = "postgres") -> list[list[str]]:
    """`server` is a live Cluster that has a primary."""
    pod = (f"--namespace={server['metadata']['namespace']}", server["status"]["currentPrimary"], "--container=postgres")
    # Through a variable, as psql would read a name with '=' in it as connection settings.
    psql = ("env", f"PGDATABASE={database}", "psql", "--no-psqlrc", "--no-align", "--tuples-only", "--command", sql)
    # The last flag wins: a query may take longer than a request.
    return [line.split("|") for line in kube.run("exec", "--request-timeout=0", *pod, "--", *psql).splitlines()]

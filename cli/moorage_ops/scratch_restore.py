"""Proves a database's backup: restores it into a scratch server, reads every table, and removes that server."""

import time

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import condition_of
from moorage.core.part import Part
from moorage.core.problems import MoorageError, counted
from moorage.kinds.database import DATABASE, DatabaseArgs
from moorage.kinds.database.servers import scratch_objects
from moorage.report.pod_faults import worst_fault
from moorage.source.programs import ProgramFailed
from moorage_ops.pod_logs import log_of
from moorage_ops.postgresql import live_server, query
from moorage_stacks.kube import Kube, as_list

DEFAULT_SECONDS = 1800

_KINDS = "clusters.postgresql.cnpg.io,networkpolicies"
_DATABASES = "select datname from pg_database where datallowconn and not datistemplate and datname <> 'postgres'"
_COUNTS = """
select count(*), coalesce(sum((xpath('//count/text()', counted))[1]::text::bigint), 0)
from (select * from pg_tables where schemaname not in ('pg_catalog', 'information_schema') offset 0) as tables,
  query_to_xml(format('select count(*) from only %I.%I', schemaname, tablename), false, true, '') as counted
"""


def restore_into_scratch(part: Part, kube: Kube, seconds: int) -> str:
    """Says what the backup holds. Raises MoorageError if it cannot be restored or read."""
    args, subject = part.args, f"{part.id.system}/{part.id.name} in {part.id.environment}"
    assert isinstance(args, DatabaseArgs)
    objects = scratch_objects(args, DATABASE.image(args))
    own = (f"--namespace={args.namespace}", f"--selector={names.SCRATCH}={args.name}")
    try:
        # A run that was killed has left its server.
        kube.run("delete", _KINDS, *own, "--cascade=foreground")
        try:
            kube.run("create", "--filename=-", stdin=as_list(objects))
            server = _restored(kube, args.namespace, objects[0]["metadata"]["name"], seconds)
            contents = [_contents(kube, server, "|".join(name)) for name in sorted(query(kube, server, _DATABASES))]
        finally:
            kube.run("delete", _KINDS, *own, "--wait=false")
    except MoorageError as error:
        is_forbidden = isinstance(error, ProgramFailed) and "forbidden: User" in error.stderr
        why = "this identity may not create a server and run a command in it; ask the platform team"
        raise MoorageError(f"the backup of {subject} is NOT verified: {why if is_forbidden else error}") from None
    return f"The backup of {subject} restores from {args.folder}: {'; '.join(contents)}."


def _restored(kube: Kube, namespace: str, name: str, seconds: int) -> Json:
    deadline = time.monotonic() + seconds
    while True:
        server = live_server(kube, namespace, name) or {}
        # Not as soon as its pod is ready: the operator restarts that once, to drop the container that restored it.
        if condition_of(server, "Ready").get("status") == "True":
            return server
        fault = worst_fault(kube.items("pods", f"--namespace={namespace}", f"--selector=cnpg.io/cluster={name}"))
        if fault and fault.is_failing and fault.container:
            raise MoorageError("\n    ".join([fault.reason, *log_of(fault, kube)]))
        if time.monotonic() > deadline:
            why = fault.reason if fault else "it has no pod; the namespace's quota needs room for one more server"
            raise MoorageError(f"it was not restored within {seconds}s ({why}); --wait allows more time")
        time.sleep(2)


def _contents(kube: Kube, server: Json, database: str) -> str:
    ((tables, rows),) = query(kube, server, _COUNTS, database)
    return f"{database} has {counted(int(rows), 'row')} in {counted(int(tables), 'table')}"

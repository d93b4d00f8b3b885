"""Passwords that a server keeps in its data, and which therefore go back with it."""

import json

from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.objects import Object
from moorage.core.problems import MoorageError
from moorage.workload.volume_restores import VELERO_API
from moorage_ops.server_restore.journal import Journal, owned_by
from moorage_ops.server_restore.server import Server
from moorage_stacks.kube import stub

_ENDED = ("Completed", "PartiallyFailed", "Failed", "FailedValidation")


def incoming_secret(server: Server, journal: Journal) -> Json:
    return stub("v1", "Secret", server.namespace, journal.incoming(server.logins.secret))


def declared_secret(server: Server) -> Object:
    return next(built for built in server.part.objects() if built.key == f"Secret/{server.logins.secret}")


def compare_passwords(server: Server, journal: Journal, owner: Json) -> bool:
    """True if the incoming data has other passwords. The present ones are then kept beside the old volumes."""
    name = server.logins.secret
    if not name:
        return False
    if journal.backup:
        _fetch_secret(server, journal, owner)
    incoming, live = server.get(incoming_secret(server, journal)), server.get(declared_secret(server).body)
    kept = server.spare("Secret", journal.kept(name), journal.number)
    # One of this name would be left from an earlier restore, whose volumes are gone.
    server.delete([kept])
    # An undo finds a Secret only if its restore changed the passwords, perhaps so far only in the stack.
    if incoming is None or live is None or (journal.backup and incoming["data"].items() <= live["data"].items()):
        return False
    server.ensure(kept | {"data": live["data"]})
    return True


def renew_logins(server: Server) -> None:
    """For a server whose operator creates its users: gives it those that are declared now."""
    logins = server.logins
    if logins.command:
        server.kube.run("exec", f"--namespace={server.namespace}", *logins.command)
    for resource in logins.declared_by:
        for body in server.listed(resource):
            server.touch(body)


def _fetch_secret(server: Server, journal: Journal, owner: Json) -> None:
    """Has Velero bring back the backup's Secret under another name."""
    name, wanted = server.logins.secret, server.spare("Secret", journal.incoming(server.logins.secret))
    patches = [
        {"metadata": dict.fromkeys(("labels", "annotations", "managedFields"))},
        {"metadata": wanted["metadata"]},
    ]
    rule = {
        "conditions": {"groupResource": "secrets", "resourceNameRegex": f"^{name}$"},
        "mergePatches": [{"patchData": json.dumps(patch)} for patch in patches],
    }
    own, rules = f"moorage-{owner['metadata']['uid']}", json.dumps({"version": "v1", "resourceModifierRules": [rule]})
    spec = {
        "backupName": journal.backup,
        "includedNamespaces": [server.namespace],
        "includedResources": ["secrets"],
        "labelSelector": {"matchLabels": server.part.type.selector(server.part.args)},
        "resourceModifier": {"kind": "ConfigMap", "name": own},
    }
    server.ensure(owned_by(owner, stub("v1", "ConfigMap", server.velero_namespace, own)) | {"data": {"rules": rules}})
    restore = server.ensure(owned_by(owner, stub(VELERO_API, "Restore", server.velero_namespace, own)) | {"spec": spec})
    late = f"Velero has not brought back the Secret {name}"
    server.wait(lambda: None if dig(server.get(restore), "status", "phase") in _ENDED else late)
    if server.get(wanted) is None:
        raise MoorageError(f"Velero could not bring back the Secret {name}, which has the passwords of that data")

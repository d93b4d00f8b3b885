"""A restore's steps, in order. A second run continues from the stage that the journal records."""

from collections.abc import Callable, Sequence

from moorage.core import names
from moorage.core.changes import dig
from moorage.core.models import Json
from moorage.core.objects import condition_of
from moorage.core.problems import MoorageError
from moorage.workload.raw.shapes import mounted_claims
from moorage_ops.server_restore.filling import fill, remove_helpers
from moorage_ops.server_restore.journal import Journal, journal_map, write_journal
from moorage_ops.server_restore.logins import compare_passwords, incoming_secret, renew_logins
from moorage_ops.server_restore.server import Server
from moorage_ops.server_restore.swapping import planned_swaps, swap
from moorage_ops.toolchain.tools import Progress


def carry_out(
    server: Server, journal: Journal, users: Sequence[str], progress: Progress, take_passwords: Callable[[Json], None]
) -> None:
    """`users` are the components that use the server. `take_passwords` deploys the passwords in a Secret."""
    try:
        if journal.stage == "copy":
            with progress("Filling new volumes" if journal.backup else "Finding the earlier volumes"):
                journal = _prepare(server, journal)
        if journal.stage == "swap":
            with progress(f"Stopping {server.target}, and exchanging its volumes"):
                remove_helpers(server)
                swap(server, journal)
                journal = journal.but(stage="start")
                write_journal(server, journal)
        if journal.changes_passwords and (secret := server.get(incoming_secret(server, journal))):
            take_passwords(secret)
            _restart(server, users)
            write_journal(server, journal.but(changes_passwords=False))
        with progress(f"Waiting for {server.target}"):
            server.wait(lambda: _not_ready(server, journal))
            renew_logins(server)
        _forget(server, journal)
    except MoorageError as error:
        raise MoorageError(f"{error}\n{_how_to_continue(server, journal)}") from None


def abandon(server: Server, journal: Journal) -> None:
    """Gives a restore up. It must not have touched the server's volumes yet, or must have exchanged them all."""
    if journal.backup and journal.stage == "copy":
        incoming = {journal.incoming(name) for name in journal.claims}
        remove_helpers(server)
        server.delete(map(server.claim, incoming))
        server.wait(lambda: "the new claims are still being deleted" if incoming & {*server.claims()} else None)
    _forget(server, journal)


def _prepare(server: Server, journal: Journal) -> Journal:
    owner = write_journal(server, journal)
    if journal.backup:
        fill(server, journal, owner)
    differ = compare_passwords(server, journal, owner)
    journal = journal.but(stage="swap", swaps=planned_swaps(server, journal), changes_passwords=differ)
    write_journal(server, journal)
    return journal


def _restart(server: Server, users: Sequence[str]) -> None:
    """A pod reads its passwords when it starts."""
    pods = server.listed("pods", server.selector)
    for name in users:
        pods += server.listed("pods", f"{names.COMPONENT}={name},{names.ROLE}!={names.JOB_ROLE}")
    server.delete(pods)


def _not_ready(server: Server, journal: Journal) -> str | None:
    served = set[str]()
    mounting = (pod for pod in server.listed("pods") if mounted_claims(pod).intersection(journal.claims))
    for pod in (*server.listed("pods", server.selector), *mounting):
        if condition_of(pod, "Ready").get("status") == "True" and "deletionTimestamp" not in pod["metadata"]:
            served |= mounted_claims(pod)
        elif dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
            name = pod["metadata"]["name"]
            return f"the pod {name} is not ready; see `kubectl -n {server.namespace} logs {name}`"
    return next((f"no pod uses the claim {name}" for name in journal.claims if name not in served), None)


def _forget(server: Server, journal: Journal) -> None:
    # What an undo would have taken stays for another try.
    if server.logins.secret and (journal.backup or journal.stage == "start"):
        server.delete([incoming_secret(server, journal)])
    server.delete([journal_map(server)])


def _how_to_continue(server: Server, journal: Journal) -> str:
    again, undo = f"`{server.command(journal.backup)}`", f"`{server.command('')}`"
    if journal.stage == "copy":
        removal = f" {undo} removes what was copied, so that you can start afresh." if journal.backup else ""
        return f"{server.target} still has its own volumes. {again} goes on.{removal}"
    if journal.stage == "swap":
        return f"No data is lost, but {server.target} may be down until {again} has finished the exchange."
    back = f", and {undo} goes back to the data from before" if journal.backup else ""
    return f"The volumes are exchanged. {again} goes on{back}."

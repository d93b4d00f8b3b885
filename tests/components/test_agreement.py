"""After any merges, `diff` names the changes and the held systems that the deploy does."""

import os
import random
from unittest.mock import Mock

import pytest

from moorage.core.changes import PASSWORD
from moorage.core.objects import as_applied
from moorage.core.problems import held_systems
from moorage.guard.deployed import Deployed
from moorage.guard.history import judge_with_incumbents
from moorage.guard.incremental import compare_incrementally
from moorage.link.load import load_sources
from moorage.report.offline import review_comparison
from moorage.report.render import cluster_objects
from moorage.source.files import DiskFiles
from moorage_stacks.decision import Intent, decide
from support import backups
from support.fleets import cluster, service, system

SEEDS = int(os.environ.get("MOORAGE_TEST_SEEDS", "3"))
HOST, ADMINS = {"hostname": "www.example.com"}, {"hostname": "shop-admin-dev.dev.example.com"}
REST = {"rest": {"type": "openapi", "consumers": ["shop"]}}


def one(name, owner=None, **keys):
    return {name: system(name, {"api": service(**keys)}, owner=owner or f"team-{name}")}


def shop(**keys):
    return one("shop", expose=ADMINS, consumes=["orders/rest"], **keys)


def orders(**keys):
    return {"orders": system("orders", {"api": service(provides=["rest"], **keys)}, apis=REST)}


FLEET = shop() | orders() | one("news", expose=HOST) | one("chat")
ADMIN = {"admin": system("admin", {})}
COPY = {"a-copy": system("shop", {"other": service()}, owner="others")}
EDITS = [
    *(shop(replicas=2), shop(replicas=3), shop(replicas="many"), ADMIN, {"admin": None}, COPY, {"a-copy": None}),
    *(orders(), orders(port=81), orders(port="many")),
    *(one("news", expose=HOST, replicas=2), one("news", expose=HOST, port="many"), {"news": "system: news\n}{"}),
    *(one("chat"), one("chat", expose=HOST), one("chat", replicas=2), {"chat": None}),
    *(one("bank", expose=HOST), {"bank": None}, {"chat": "}{"}),
]


class Fleet:
    """A repository, and a cluster that has the objects that each deploy declared."""

    def __init__(self, repository, entries, clusters=None):
        self.repository, self.entries, self.objects = repository, {}, {}
        self.clusters = clusters or {"dev": cluster()}
        self.merge(entries)

    def edit(self, entries):
        self.entries |= entries
        files = {f"systems/{name}.yaml": entry for name, entry in self.entries.items()}
        running = (name for name, entry in self.entries.items() if entry and name not in ADMIN | COPY)
        files |= {f"pins/{name}/dev.yaml": {"api": {"tag": "1"}} for name in running}
        self.repository.declare(clusters=self.clusters, files=files)

    def sources(self):
        return load_sources(DiskFiles(self.repository.root))

    def deploy(self):
        """The changes, and the held systems."""
        deployed = Deployed()
        for (part, _, _), body in self.objects.items():
            deployed.add_object(part, body, protected=False)
        known = {(kind, body["metadata"].get("namespace", ""), name) for (_, kind, name), body in self.objects.items()}
        stack = Mock(state=lambda decrypted: Mock(deployed=lambda: deployed, objects=known, cluster_identity=None))
        stack.name = "dev"
        decision = decide(self.sources(), stack, Intent(), is_preview=True)
        self.errors = [problem.message for problem in decision.problems if problem.is_error]
        old, declared = self.objects, [one for one in cluster_objects(decision.verdict, "dev") if one[0].system]
        new = {key: body for key, body in old.items() if decision.stays(key[0].system)}
        new |= {(part, built.kind, built.name): as_applied(built, decision.wait_seconds) for part, built in declared}
        self.objects = new
        return {key for key in old | new if old.get(key) != new.get(key)}, decision.verdict.held

    def merge(self, entries):
        self.edit(entries)
        self.repository.commit()
        return self.deploy()

    def preview(self, entries):
        """Fails unless the deploy agrees."""
        self.edit(entries)
        comparison = compare_incrementally(self.repository.root, "HEAD")
        review = review_comparison(comparison)
        changes = {(one.part, one.kind, one.name) for one in review.changes if one.part.system and one.kind != PASSWORD}
        assert (changes, comparison.head.held) == self.merge({})
        return review


@pytest.fixture(autouse=True)
def cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def kube(monkeypatch):
    kube = Mock(identity=lambda: "uid", existing=lambda *args, **keys: {}, labelled=lambda *args: {})
    monkeypatch.setattr("moorage_stacks.decision.Kube", lambda context: kube)
    return kube


@pytest.fixture
def fleet(repository):
    return Fleet(repository, FLEET)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_merges_deploy_what_diff_showed(repository, seed):
    draw, is_large = random.Random(seed), seed % 10 == 0
    fleet = Fleet(repository, FLEET | {f"s{n}": system(f"s{n}") for n in range(100 * is_large)})
    for _ in range(3 if is_large else 6):
        fleet.preview(draw.choice(EDITS))


@pytest.mark.parametrize(("edit", "held"), [(ADMIN, "admin"), (COPY, "(second entry)")])
def test_a_newcomer_is_refused_and_once_merged_hides_no_change_of_the_incumbent(fleet, edit, held):
    assert fleet.preview(edit).held == [held]
    review = fleet.preview(shop(replicas=2))
    assert {change.part.system for change in review.changes} == {"shop"} and not review.refusals
    checked = judge_with_incumbents(fleet.repository.root, fleet.sources())
    assert held_systems(checked.problems) == {held} and checked.sources.entries["shop"].spec.owner == "team-shop"


@pytest.mark.parametrize("text", ["system: news\n}{", "}{"])
def test_a_system_whose_entry_is_broken_keeps_its_host(fleet, text):
    fleet.preview({"news": text})
    assert fleet.preview(one("bank", expose=HOST)).held == ["bank"]


def test_an_edit_to_a_held_system_is_pending(fleet):
    fleet.preview(one("chat", port="many"))
    assert fleet.preview({}).headline == "No changes."
    review = fleet.preview(one("chat", port="many", replicas=2))
    assert review.headline.startswith("Pending") and "systems/chat.yaml" in review.sections[0].lines[0]


@pytest.mark.parametrize(
    ("edit", "held"),
    [
        ({"news": None} | one("press", "team-news", expose=HOST), ["news", "press"]),
        (one("news") | one("press", "team-news", expose=HOST), ["news", "press"]),
        ({"chat": None} | one("talk", "team-chat", uses=["missing"]), ["chat", "talk"]),
        ({"chat": None} | one("talk", "team-chat"), []),
        ({"news": None} | one("press", expose=HOST), ["press"]),
    ],
)
def test_nothing_is_deleted_while_its_own_teams_replacement_is_held(fleet, edit, held):
    assert fleet.preview(edit).held == held


def test_a_restore_for_a_lost_cluster_is_refused_only_where_the_old_server_is_deployed(repository):
    def restored(*restores):
        return {"shop": backups.shop(db=backups.TO_BUCKET | {"instances": {"dev": {"restores": list(restores)}}})}

    fleet, first = Fleet(repository, restored(), backups.CLUSTERS), {"folder": "shop-db-pg17"}
    fleet.edit(restored(first))
    review = review_comparison(compare_incrementally(repository.root, "HEAD"))
    assert not review.refusals and any("a restore for a lost cluster" in line for line in review.sections[-1].lines)
    assert fleet.deploy()[1] == {"shop"}

    fleet.merge(restored(first | {"keeps": 17}))
    assert fleet.preview(restored(first)).held == ["shop"]


@pytest.mark.parametrize(("owners", "held"), [([], {"chat"}), ([{"kind": "Cluster"}], set())])
def test_a_namespace_stays_while_it_has_protected_objects_that_the_state_lacks(fleet, kube, owners, held):
    live = {"kind": "Secret", "metadata": {"name": "key", "namespace": "chat-dev", "ownerReferences": owners}}
    kube.labelled = lambda kinds, selector, namespaces: {"Secret": [live] if "chat-dev" in namespaces else []}
    assert fleet.merge(one("chat", replicas=2))[1] == set()
    assert fleet.merge({"chat": None})[1] == held
    assert any("Secret/key in chat-dev" in message for message in fleet.errors) == bool(held)

"""A fault of Moorage's own, at any step, holds only the system that trips it."""

import pkgutil

import pytest

from moorage.core.problems import INTERNAL_FAULT, InvalidFiles
from moorage.guard.deployed import Deployed
from moorage.guard.history import Comparison
from moorage.guard.verdict import judge
from moorage.report.catalogue.model import fleet_model
from moorage.report.compare import compare
from moorage.report.offline import review_comparison
from moorage.report.render import cluster_objects
from moorage.report.review import review_faults
from support.fleets import accepted, judged, refusals, service, system

BUILDER = "moorage.workload.part.WORKLOAD.build"


def fleet(replicas=1):
    return [system(name, {"api": service(replicas=replicas)}) for name in ("shop", "unlucky")]


@pytest.fixture
def trip(monkeypatch):
    """Makes a function raise whenever it is called for the system `unlucky`."""
    monkeypatch.delenv("MOORAGE_DEBUG", raising=False)

    def trip(target, is_for=lambda *args: "unlucky" in repr(args)):
        owner, _, name = target.rpartition(".")
        original = pkgutil.resolve_name(target)

        def tripping(*args):
            if is_for(*args):
                raise RuntimeError("a private detail")
            return original(*args)

        monkeypatch.setattr(pkgutil.resolve_name(owner), name, tripping)

    return trip


def is_entry(entry, *rest):
    return entry.name == "unlucky"


def assert_only_unlucky_is_held(verdict):
    assert (list(verdict.plan), verdict.held) == (["shop"], {"unlucky"})
    assert refusals(verdict)
    assert all(f"{INTERNAL_FAULT} (RuntimeError)" in line for line in refusals(verdict))


STEPS = {
    "moorage.source.document.parse": lambda text, *rest: "system: unlucky" in text,
    "moorage.registry.load.read_entry": lambda data, *rest: data["system"] == "unlucky",
    "moorage.link.load.check_rules": is_entry,
    "moorage.link.load.check_pins": is_entry,
    "moorage.guard.verdict.place": is_entry,
    "moorage.guard.verdict.offers_of": is_entry,
    "moorage.link.resolve.workload_part": lambda scope, *rest: is_entry(scope.entry),
    "moorage.guard.ownership.fleet_claims": lambda part: part.id.system == "unlucky",
    "moorage.workload.part.WORKLOAD.claims": lambda args: args.namespace == "unlucky-dev",
    "moorage.workload.part.WORKLOAD.refusal_if_new": lambda args: args.namespace == "unlucky-dev",
}


@pytest.mark.parametrize("step", STEPS)
def test_a_fault_in_reading_or_linking_holds_one_system(trip, step):
    trip(step, STEPS[step])
    assert_only_unlucky_is_held(judged(*fleet()))


@pytest.mark.parametrize("step", ["moorage.guard.changes.judge_system", "moorage.workload.part.WORKLOAD.facts"])
def test_a_fault_in_judging_a_change_holds_one_system(trip, step):
    before = accepted(*fleet())
    trip(step)
    assert_only_unlucky_is_held(judged(*fleet(2), after=before))


def test_a_fault_in_building_holds_one_system_before_a_deploy(trip):
    sources = accepted(*fleet()).sources
    trip(BUILDER)
    assert_only_unlucky_is_held(judge(sources, {"dev": Deployed()}, builds=lambda name: True))


@pytest.mark.parametrize("step", [BUILDER, "moorage.report.risks.phrases_of"])
def test_a_diff_still_shows_the_other_systems(trip, step):
    before = accepted(*fleet())
    after = accepted(*fleet(2), after=before)
    trip(step)
    review = review_comparison(Comparison(before, after))
    assert (review.held, list(review.groups)) == (["unlucky"], ["shop/dev on dev"])
    assert [INTERNAL_FAULT in problem.message for problem in review.refusals] == [True]


def test_a_live_preview_learns_whose_changes_cannot_be_described(trip):
    verdict = accepted(*fleet())
    trip("moorage.report.risks.phrases_of")
    assert [problem.system for problem in review_faults(compare(None, verdict), verdict)] == ["unlucky"]


def test_a_render_names_the_system_and_can_leave_it_out(trip):
    verdict = accepted(*fleet())
    trip(BUILDER)
    with pytest.raises(InvalidFiles, match=f"unlucky: {INTERNAL_FAULT}"):
        list(cluster_objects(verdict, "dev"))
    assert list(cluster_objects(verdict, "dev", ["shop"]))


def test_the_catalogue_shows_that_system_as_held(trip):
    verdict = accepted(*fleet())
    trip("moorage.report.catalogue.members.components", is_entry)
    shop, unlucky = fleet_model(verdict)["systems"]
    assert (shop["held"], len(shop["components"]), unlucky["held"]) == (False, 1, True)
    assert INTERNAL_FAULT in unlucky["problems"][-1]["message"]


def test_the_traceback_is_shown_only_with_moorage_debug(trip, monkeypatch, capsys):
    trip("moorage.link.load.check_rules", is_entry)
    (refusal,) = refusals(judged(*fleet()))
    assert "MOORAGE_DEBUG=1" in refusal
    assert "a private detail" not in refusal + capsys.readouterr().err

    monkeypatch.setenv("MOORAGE_DEBUG", "1")
    judged(*fleet())
    shown = capsys.readouterr()
    assert shown.err.startswith("Traceback")
    assert "RuntimeError: a private detail" in shown.err
    assert shown.out == ""

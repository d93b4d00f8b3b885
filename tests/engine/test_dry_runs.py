"""What passes `check` is accepted by the API server."""

import copy
import functools
import json
import operator
import os
import random

import pytest
import requests
import yaml

from support.fleets import cluster, judged, objects, refusals
from support.tools import CHECKOUT
from support.watched import WATCHED

ENTRY = yaml.safe_load((CHECKOUT / "tests/fixtures/everything.yaml").read_text().replace("dev: {}", "dry: {}"))
CLUSTERS = {"dev": cluster(environments=["dry"], **WATCHED)}
PINS = {"pins/shop/dry.yaml": {name: {"tag": "1.0.0"} for name in ENTRY["components"]}}
REMOVED = object()
ODD_TEXTS = ("", "Upper", "a b", "a_b", "a.b", "x" * 70, "/", "é", "5")
ODD_VALUES = (REMOVED, *ODD_TEXTS, 0, -1, 70_000, 2**31, 1.5, True, [], {})
# A larger number tries more of them, up to all.
TRIES = int(os.environ.get("MOORAGE_DRY_RUNS", 120))


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


def with_value(path, value):
    entry = copy.deepcopy(ENTRY)
    parent = functools.reduce(operator.getitem, path[:-1], entry)
    if value is REMOVED:
        del parent[path[-1]]
    else:
        parent[path[-1]] = value
    return entry


@pytest.fixture
def dry_run(plane, with_real_crds):
    """Gives the API server's reason for refusing an object, or None."""
    config, session = plane.kubeconfig("test"), requests.Session()
    session.trust_env, session.verify = False, config["clusters"][0]["cluster"]["certificate-authority"]
    session.headers["Authorization"] = f"Bearer {config['users'][0]['user']['token']}"

    @functools.cache
    def address(version, kind):
        root = f"{plane.url}/{'apis' if '/' in version else 'api'}/{version}"
        return root, next(one["name"] for one in session.get(root).json()["resources"] if one["kind"] == kind)

    @functools.cache
    def refusal(text):
        body = json.loads(text)
        (root, plural), metadata = address(body["apiVersion"], body["kind"]), body["metadata"]
        inside = f"/namespaces/{metadata['namespace']}" if "namespace" in metadata else ""
        answer = session.patch(
            f"{root}{inside}/{plural}/{metadata['name']}?dryRun=All&fieldManager=test&fieldValidation=Strict&force=true",
            data=text,
            headers={"Content-Type": "application/apply-patch+yaml"},
        )
        return None if answer.ok else answer.json()["message"]

    plane.ensure_namespace("shop-dry")
    with session:
        yield lambda body: refusal(json.dumps(body))


def rejections(entry, dry_run):
    """None if `check` refuses the entry."""
    verdict = judged(entry, clusters=CLUSTERS, pinned=False, files=PINS)
    assert not any("internal" in refusal for refusal in refusals(verdict))
    if refusals(verdict):
        return None
    own = (built for (_, namespace, _), built in objects(verdict).items() if namespace == "shop-dry")
    bodies = (
        one.body | {"data": dict.fromkeys(one.secret_values, "")} if one.secret_values else one.body for one in own
    )
    return [reason for body in bodies if (reason := dry_run(body))]


def test_the_api_server_accepts_every_entry_that_check_accepts(dry_run):
    assert rejections(ENTRY, dry_run) == []
    edits = [(path, value) for path in places(ENTRY) if path[0] in ("resources", "components") for value in ODD_VALUES]
    tried = random.Random(1).sample(edits, min(TRIES, len(edits)))
    outcomes = [(path, value, rejections(with_value(path, value), dry_run)) for path, value in tried]
    assert {found is None for _, _, found in outcomes} == {True, False}
    wrong = [f"{path} = {value!r}: {found[0]}" for path, value, found in outcomes if found]
    assert not wrong, "\n".join(wrong)

"""Free-form YAML means what it means to Helm and kubectl, and nothing passes that Pulumi would change."""

import base64

import pytest

from moorage.source.parse import PULUMI_MARKERS, parse_manifests
from support.fleets import accepted, body, judged, refusal, refusals, system, warnings

API = """\
system: shop
owner: a
environments: {dev: {}}
components:
  api:
    type: service
    image: ghcr.io/acme/app
"""
PIN = {"pins/shop/dev.yaml": "api: {tag: 1}"}
UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def with_object(kind, fields):
    return API + f"    extraManifests: [{{apiVersion: v1, kind: {kind}, metadata: {{name: x}}, {fields}}}]\n"


def test_a_pods_flags_are_read_as_kubectl_reads_them_and_its_labels_stay_text():
    verdict = accepted(API + "    podSpec: {shareProcessNamespace: Yes, nodeSelector: {gpu: yes, os: 010}}", files=PIN)
    pod = body(verdict, "Deployment", "api")["spec"]["template"]["spec"]
    assert pod["shareProcessNamespace"] is True
    assert pod["nodeSelector"] == {"gpu": "yes", "os": "010"}
    assert warnings(verdict) == []


def test_a_number_that_loses_what_was_typed_is_pointed_out_on_its_line():
    (problem,) = accepted(API + "    podSpec:\n      terminationGracePeriodSeconds: 010", files=PIN).problems
    assert (problem.line, problem.message) == (9, '010 is read as the number 8; write "010" to keep it as text, or 8')


def test_a_manifest_file_is_read_as_kubectl_reads_it():
    text = "{a: 1e+06, b: n, c: 0o17, y: 'y', labels: {sha: 12e45}}"
    assert parse_manifests(text) == [{"a": 1_000_000, "b": False, "c": 15, "y": "y", "labels": {"sha": "12e45"}}]


@pytest.mark.parametrize("marker", sorted(PULUMI_MARKERS))
def test_pulumis_own_values_are_refused_wherever_they_are_written(marker):
    encoded = base64.b64encode(marker.encode()).decode()
    in_file = {"a.yaml": f"{{apiVersion: v1, kind: ConfigMap, metadata: {{name: x}}, data: {{{marker}: a}}}}"}
    for entry, files in (
        (API + f"    env: {{A: {marker}}}", PIN),
        (API, {"pins/shop/dev.yaml": f"api: {{tag: {marker}}}"}),
        (API + "    extraManifests: [a.yaml]", PIN | in_file),
        (with_object("Secret", f"data: {{a: {encoded}}}"), PIN),
    ):
        assert "a meaning of its own" in refusal(entry, files=files)
    accepted(API + f"    env: {{A: see {marker}}}", files=PIN)


def test_two_names_cannot_be_joined_into_one_of_pulumis_values():
    name, _, environment = UNKNOWN.rpartition("-")
    found = refusals(judged(system(name, environments={environment: {"cluster": "dev"}})))
    assert "a meaning of its own" in found[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (with_object("ConfigMap", "data: {__init__.py: a}"), "drops the key '__init__.py'"),
        (API + "    podSpec: {activeDeadlineSeconds: 9007199254740993}", "would round"),
    ],
    ids=["key", "number"],
)
def test_what_pulumi_would_lose_is_refused(entry, message):
    assert message in refusal(entry, files=PIN)

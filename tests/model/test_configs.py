"""ConfigMaps, as files and as variables."""

import pytest

from support.fleets import accepted, body, container, objects, refusal, service, system

FILES = {"path": "/etc/app", "data": {"app.yaml": "mode: $(fast)\n", "log.yaml": "level: info\n"}}
FLAGS = {"variables": True, "data": {"BETA": "no"}}


def shop(configs, **keys):
    return system(components={"api": service(configs=configs, **keys), "web": service()})


def test_a_config_is_files_variables_or_someone_elses():
    theirs = {"existing": "ca-bundle", "path": "/etc/ssl/extra", "variables": True}
    verdict = accepted(shop({"app": FILES, "flags": FLAGS, "ca": theirs}))
    made = {name: built.body["data"] for (kind, _, name), built in objects(verdict).items() if kind == "ConfigMap"}
    assert made == {"api-app": FILES["data"], "api-flags": FLAGS["data"]}
    deployment = body(verdict, "Deployment", "api")
    sources = {one["name"]: one.get("configMap") for one in deployment["spec"]["template"]["spec"]["volumes"]}
    mounts = {one["mountPath"]: sources[one["name"]] for one in container(deployment)["volumeMounts"]}
    assert mounts == {"/tmp": None, "/etc/app": {"name": "api-app"}, "/etc/ssl/extra": {"name": "ca-bundle"}}
    assert [one["configMapRef"]["name"] for one in container(deployment)["envFrom"]] == ["ca-bundle", "api-flags"]


def test_an_instances_data_merges_and_restarts_only_its_reader():
    before = accepted(shop({"app": FILES}))
    after = accepted(
        shop({"app": FILES}, instances={"dev": {"configs": {"app": {"data": {"log.yaml": "level: debug"}}}}})
    )
    assert body(after, "ConfigMap", "api-app")["data"] == FILES["data"] | {"log.yaml": "level: debug"}
    changed = {key for key, built in objects(after).items() if built.body != objects(before)[key].body}
    assert changed == {("ConfigMap", "shop-dev", "api-app"), ("Deployment", "shop-dev", "api")}


def test_an_instance_can_switch_to_an_existing_one():
    verdict = accepted(shop({"flags": FLAGS}, instances={"dev": {"configs": {"flags": {"existing": "theirs"}}}}))
    assert container(body(verdict, "Deployment", "api"))["envFrom"] == [{"configMapRef": {"name": "theirs"}}]


REFUSED = {
    "exactly one source": shop({"app": FILES | {"existing": "theirs"}}),
    "nothing would read it": shop({"app": {"data": {"a": "b"}}}),
    "something else is mounted at '/tmp'": shop({"app": FILES | {"path": "/tmp"}}),
    "something else is mounted at '/etc/app'": shop({"app": FILES, "more": FILES}),
    "mounted at '/etc/app/app.yaml'": shop({"app": FILES}, volumes={"over": "/etc/app/app.yaml"}),
    "another config's ConfigMap": shop({"app": FILES, "again": {"existing": "api-app", "path": "/again"}}),
    "NUL": shop({"flags": FLAGS | {"data": {"A": "\0"}}}),
    "not filled in": shop({"flags": FLAGS | {"data": {"LISTEN": ":${PORT}"}}}),
    "taken or too long": shop({"app": FILES}, volumes={"config-app": "/scratch"}),
    "not a file's or variable's name": shop({"app": FILES | {"data": {"../up": "x"}}}),
    "more than 256 KiB": shop({"app": FILES | {"data": {"big": "x" * 300_000}}}),
    "PORT is already set": shop({"flags": FLAGS | {"data": {"PORT": "1"}}}),
    "BETA is already set": shop({"flags": FLAGS}, env={"BETA": "yes"}),
    "looks like a secret": shop({"flags": FLAGS | {"data": {"API_KEY": "abc"}}}),
}


@pytest.mark.parametrize(("message", "entry"), REFUSED.items(), ids=REFUSED)
def test_a_config_that_cannot_work_is_refused(message, entry):
    assert message in refusal(entry)
    accepted(shop({"app": FILES, "flags": FLAGS}, env={"OTHER": "1"}, volumes={"app": "/etc/app/cache"}))

"""`type: bucket`."""

import pytest

from moorage.report.attention import store_keys
from moorage.report.compare import compare
from support import backups
from support.fleets import SOON, body, cluster, described, objects, refusals, service, system, variables, warnings
from support.kubernetes import Network
from support.shared import OPERATORS, accepted, judged, told, using

PORTS = (8333, 8888, 9333, 8444, 18888, 19333, 18444, 18333)


def shop(**keys):
    return using("shop", files={"type": "bucket", **keys})


def kinds_of(verdict):
    return {kind for kind, namespace, name in objects(verdict) if name.startswith("shop-files")}


@pytest.mark.parametrize("external", [False, True])
def test_its_users_get_eight_variables_from_one_secret(external):
    verdict = accepted(shop(external=external))
    given = {name: source for name, source in variables(verdict).items() if source.startswith("shop-files-app/")}
    assert given.keys() == {
        *(f"S3_{end}" for end in ("ENDPOINT", "BUCKET", "REGION", "FORCE_PATH_STYLE")),
        *(f"AWS_{end}" for end in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "REGION", "ENDPOINT_URL_S3")),
    }
    if external:
        assert kinds_of(verdict) == {"ExternalSecret"}
        keys = {one["secretKey"] for one in body(verdict, "ExternalSecret", "shop-files-app")["spec"]["data"]}
    else:
        keys = objects(verdict)["Secret", "shop-dev", "shop-files-app"].secret_values.keys()
    assert {source.partition("/")[2] for source in given.values()} == set(keys)


def test_two_buckets_get_their_names_in_front():
    given = variables(accepted(using("shop", files={"type": "bucket"}, logs={"type": "bucket"})))
    assert (given["FILES_S3_BUCKET"], given["LOGS_S3_BUCKET"]) == ("shop-files-app/bucket", "shop-logs-app/bucket")
    assert "S3_BUCKET" not in given


def test_its_objects_and_their_index_are_on_volumes():
    spec = body(accepted(shop(storage="50Gi")), "Seaweed", "shop-files")["spec"]
    assert spec["volume"]["requests"]["storage"] == "50Gi"
    assert spec["filer"]["persistence"]["enabled"] and 'dir = "/data/' in spec["filer"]["config"]


@pytest.mark.parametrize("exposed", [False, True])
def test_only_the_s3_port_is_open_and_only_to_its_users(exposed):
    components = {"api": service(uses=["files"], egress="closed"), "web": service()}
    verdict = accepted(system("shop", components, resources={"files": {"type": "bucket", "expose": exposed}}))
    network = Network([built.body for built in objects(verdict).values()])
    spec, name = body(verdict, "Seaweed", "shop-files")["spec"], "app.kubernetes.io/"
    own = {f"{name}name": "seaweedfs", f"{name}instance": "shop-files"}
    servers = {
        one: ("shop-dev", {**spec[one]["labels"], **own, f"{name}component": one})
        for one in ("s3", "filer", "master", "volume")
    }

    def reached(source):
        return {(one, port) for one, pod in servers.items() for port in PORTS if network.connects(source, pod, port)}

    assert reached(network.pods["shop-dev", "api"]) == {("s3", 8333)}
    assert reached(network.pods["shop-dev", "web"]) == reached(("default", own)) == set()
    assert {port for _, port in reached(("gateway", {}))} == ({8333} if exposed else set())
    inner = {("filer", 18888), ("master", 19333), ("volume", 8444)}
    assert inner <= reached(servers["s3"]) & reached(("operators", {f"{name}name": "seaweedfs-operator"}))


def test_an_exposed_bucket_gets_a_route_for_reads_of_its_own_path():
    assert "HTTPRoute" not in kinds_of(accepted(shop()))
    for expose, host in ((True, "files-shop-dev"), ({"host": "cdn"}, "cdn-shop-dev")):
        route = body(accepted(shop(expose=expose)), "HTTPRoute", "shop-files")["spec"]
        rule, nowhere = route["rules"]
        assert nowhere == {"matches": [{"path": {"type": "Exact", "value": f"/shop-files{end}"}} for end in ("", "/")]}
        assert rule["timeouts"] == {"request": "0s"}
        assert route["hostnames"] == [f"{host}.dev.example.com"]
        assert [(one["method"], one["path"]["value"]) for one in rule["matches"]] == [
            (method, "/shop-files") for method in ("GET", "HEAD")
        ]
        assert [(one["name"], one["port"]) for one in rule["backendRefs"]] == [("shop-files-s3", 8333)]


def test_the_s3_server_restarts_when_its_identities_change():
    changes = ({}, {"storage": "20Gi"}, {"expose": True}, {"rotation": 1})
    marks = [str(body(accepted(shop(**keys)), "Seaweed", "shop-files")["spec"]["s3"]) for keys in changes]
    assert marks[0] == marks[1] and len(set(marks)) == 3


def named(length):
    return using("shop", **{"f" * (length - len("shop-")): {"type": "bucket"}})


def beside(component):
    return system("shop", {component: service(uses=["files"])}, resources={"files": {"type": "bucket"}})


REFUSED = {
    "another name for it": (using("shop", files={"type": "s3"}), shop(), "bucket"),
    "external, with a size": (shop(external=True, storage="1Gi"), shop(storage="1Gi"), "has no effect"),
    "external, exposed": (shop(external=True, expose=True), shop(external=True), "has no effect"),
    "remote, in the cluster": (
        shop(remote={"s3": {"bucket": "acme"}}),
        shop(external=True, remote={"s3": {"bucket": "acme"}}),
        "needs external: true",
    ),
    "not a flag": (shop(expose="yes"), shop(expose=False), "true or false"),
    "a path of its own": (shop(expose={"path": "/"}), shop(expose={}), "path"),
    "a long name": (named(46), named(45), "shorten"),
    "a Service of the operator's": (beside("shop-files-s3"), beside("shop-files-s4"), "shop-files-s3"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_mistake_is_refused_and_its_twin_is_not(case):
    wrong, right, words = REFUSED[case]
    assert words in "\n".join(refusals(judged(wrong)))
    accepted(right)


def test_only_one_in_the_cluster_needs_the_operator():
    without = {"dev": cluster(operators={name: mode for name, mode in OPERATORS.items() if name != "seaweedfs"})}
    assert "seaweedfs" in refusals(judged(shop(), clusters=without))[0]
    accepted(shop(external=True), clusters=without)


@pytest.mark.parametrize("new", [system(), shop(external=True)])
def test_deleting_it_takes_an_authorisation_that_is_deployed_first(new):
    policy = {"deletions": [{"system": "shop", "resource": "files", "expires": SOON}]}
    deployed = accepted(shop())
    assert "first deploy `deletions:" in refusals(judged(new, after=deployed))[0]
    assert "protection is still on" in refusals(judged(new, after=deployed, policy=policy))[0]
    accepted(new, after=accepted(shop(), after=deployed, policy=policy), policy=policy)


def test_storage_grows_with_a_notice_and_never_shrinks():
    deployed = accepted(shop())
    assert "would shrink" in refusals(judged(shop(storage="5Gi"), after=deployed))[0]
    assert "patch pvc mount0-shop-files-volume-0" in warnings(accepted(shop(storage="20Gi"), after=deployed))[0]


def test_diff_tells_it_in_the_teams_words():
    assert "bucket files: new (storage 10Gi)" in told([system()], [shop()])
    assert "bucket files: versioning False → True" in told([shop()], [shop(versioning=True)])
    exposing = told([shop()], [shop(expose=True)])
    assert "every object that it already holds becomes public" in exposing
    assert exposing.count("files-shop-dev.dev.example.com/shop-files") == 1
    assert "becomes public" not in told([shop(expose=True)], [shop()])


def test_a_new_public_bucket_is_called_public():
    changes = compare(None, accepted(shop(expose=True)))
    assert described([one for one in changes if one.part.type == "bucket"]) == "new (storage 10Gi, public)"


def test_a_store_entry_that_two_objects_read_is_listed_once():
    entry = backups.shop(stage=backups.TO_BUCKET, vault=backups.OFFSITE, api=service(uses=["db", "vault"]))
    changes = compare(None, accepted(entry, clusters=backups.CLUSTERS))
    assert sum(one.kind == "ExternalSecret" for one in changes) == 2
    assert [line.partition(":")[0] for line in store_keys(changes)] == ["shop-dev-vault in the store vault on dev"]

"""A real SeaweedFS. The test stands in for its operator: four servers with its flags, and `weed shell`."""

import contextlib
import os
import subprocess
import urllib.error
import urllib.request
from unittest import mock

import boto3
import pytest
from botocore.exceptions import ClientError

from moorage.source.programs import require_program
from moorage_ops.sandbox.processes import LOOPBACK, free_ports
from support.pods import listens
from support.rendered import Rendered, Servers
from support.shared import accepted, using
from support.tools import SEAWEEDFS, require

ENTRIES = {"shop": {}, "site": {"expose": True, "versioning": True}}


class Store:
    """Both buckets are on one master, volume server and filer. Each has an S3 server with its own identities."""

    def __init__(self, servers):
        entries = [using(name, files={"type": "bucket", **keys}) for name, keys in ENTRIES.items()]
        self.rendered, self.servers = Rendered(accepted(*entries)), servers
        self.weed, self.endpoints, folder = require_program("weed"), {}, servers.folder
        spec = self.spec("Seaweed", "shop")
        (folder / "filer.toml").write_text(spec["filer"]["config"].replace("/data", str(folder)))
        assert "-telemetry=false" in spec["master"]["extraArgs"]
        limit = f"-volumeSizeLimitMB={spec['master']['volumeSizeLimitMB']}"
        own = f"-ip={LOOPBACK}"
        self.master = self.start("master", own, limit, "-mdir=.", "-peers=none", *spec["master"]["extraArgs"])
        self.start("volume", own, f"-mserver={self.master}", "-dir=.", "-max=64", "-minFreeSpace=0")
        self.filer = self.start("filer", own, f"-master={self.master}", "-localSocket=filer.sock")
        for system in ENTRIES:
            self.serve(system)

    def spec(self, kind, system):
        return self.rendered.all(kind, f"{system}-dev")[0]["spec"]

    def start(self, server, *flags):
        port, grpc = free_ports(2)
        command = [self.weed, "-logtostderr", server, f"-ip.bind={LOOPBACK}", f"-port={port}", f"-port.grpc={grpc}"]
        env = {"TMPDIR": str(self.servers.folder)}
        self.servers.start([*command, *flags], lambda: listens(port) and listens(grpc), env)
        return f"{LOOPBACK}:{port}.{grpc}"

    def serve(self, system):
        s3, name = (
            self.spec("Seaweed", system)["s3"],
            self.rendered.all("Bucket", f"{system}-dev")[0]["metadata"]["name"],
        )
        identities = self.rendered.secrets[f"{system}-dev", s3["configSecret"]["name"]][s3["configSecret"]["key"]]
        (self.servers.folder / f"{system}.json").write_text(identities)
        script = (
            f"s3.bucket.create -name {name}\n"
            f"s3.bucket.versioning -name {name} -status {self.spec('Bucket', system)['versioning']}\n"
        )
        shell = [self.weed, "shell", f"-master={self.master}", f"-filer={self.filer}"]
        env = {"HOME": str(self.servers.folder), "TMPDIR": str(self.servers.folder)}
        subprocess.run(shell, input=script, text=True, env=env, check=True, capture_output=True, timeout=120)
        flags = [f"-config={system}.json", f"-iam={s3['iam']}", "-port.iceberg=0", f"-localSocket={system}.sock"]
        self.endpoints[system] = "http://" + self.start("s3", f"-filer={self.filer}", *flags).rpartition(".")[0]

    @contextlib.contextmanager
    def app(self, system, **changed):
        """A client that knows nothing but the pod's variables."""
        given = self.rendered.variables(f"{system}-dev")
        assert given["S3_ENDPOINT"] == given["AWS_ENDPOINT_URL_S3"] == f"http://{system}-files-s3.{system}-dev.svc:8333"
        given |= {"AWS_ENDPOINT_URL_S3": self.endpoints[system], **changed}
        apart = {"HOME": str(self.servers.folder), "AWS_EC2_METADATA_DISABLED": "true"}
        with mock.patch.dict(os.environ, given | apart, clear=True):
            yield boto3.Session().client("s3"), {"Bucket": given["S3_BUCKET"]}

    def anonymous(self, system, path, method="GET"):
        url = f"{self.endpoints[system]}/{system}-files{path}"
        request = urllib.request.Request(url, b"defaced" if method == "PUT" else None, method=method)
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return response.read()
        except urllib.error.HTTPError as error:
            with error:
                return error.code


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    require(SEAWEEDFS)
    with Servers(tmp_path_factory.mktemp("seaweedfs")) as servers:
        yield Store(servers)


def keys_under(s3, bucket, prefix):
    return [one["Key"] for one in s3.list_objects_v2(**bucket, Prefix=prefix).get("Contents", [])]


@pytest.mark.parametrize("system", ENTRIES)
def test_a_client_does_a_round_trip_with_only_the_injected_variables(store, system, tmp_path):
    # Large enough to go in parts.
    (tmp_path / "large").write_bytes(large := os.urandom(9 * 2**20))
    with store.app(system) as (s3, bucket):
        s3.head_bucket(**bucket)
        s3.put_object(**bucket, Key="trip/small", Body=b"hello")
        s3.upload_file(tmp_path / "large", **bucket, Key="trip/large")
        assert s3.get_object(**bucket, Key="trip/small")["Body"].read() == b"hello"
        assert s3.get_object(**bucket, Key="trip/large")["Body"].read() == large
        assert keys_under(s3, bucket, "trip/") == ["trip/large", "trip/small"]
        s3.delete_object(**bucket, Key="trip/large")
        assert keys_under(s3, bucket, "trip/") == ["trip/small"]


@pytest.mark.parametrize("system", ENTRIES)
@pytest.mark.parametrize("variable", ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"])
def test_a_wrong_key_is_refused(store, system, variable):
    with (
        store.app(system, **{variable: "wrong"}) as (s3, bucket),
        pytest.raises(ClientError, match=r"InvalidAccessKeyId|SignatureDoesNotMatch"),
    ):
        s3.put_object(**bucket, Key="forged", Body=b"")


def test_the_key_makes_no_other_bucket(store):
    with store.app("shop") as (s3, _), pytest.raises(ClientError, match="AccessDenied"):
        s3.create_bucket(Bucket="another")


def test_anyone_reads_only_an_exposed_bucket_and_never_lists_or_writes(store):
    for system in ENTRIES:
        with store.app(system) as (s3, bucket):
            s3.put_object(**bucket, Key="img/logo", Body=b"logo")
        # `?uploads` is open to readers here, and closed by the route.
        listings = ("", "/", "?list-type=2", "?versions", "?prefix=img/")
        assert {path: store.anonymous(system, path) for path in listings} == dict.fromkeys(listings, 403)
        assert [store.anonymous(system, "/img/logo", method) for method in ("PUT", "DELETE")] == [403, 403]
    assert [store.anonymous(system, "/img/logo") for system in ("shop", "site")] == [403, b"logo"]
    assert "logo" not in str(store.anonymous("site", "/img/"))


@pytest.mark.parametrize(("system", "kept"), [("shop", []), ("site", [b"first", b"second"])])
def test_only_versioning_keeps_what_is_overwritten_or_deleted(store, system, kept):
    with store.app(system) as (s3, bucket):
        for text in (b"first", b"second"):
            s3.put_object(**bucket, Key="draft", Body=text)
        assert s3.get_object(**bucket, Key="draft")["Body"].read() == b"second"
        s3.delete_object(**bucket, Key="draft")
        assert keys_under(s3, bucket, "draft") == []
        versions = s3.list_object_versions(**bucket, Prefix="draft").get("Versions", [])
        found = [s3.get_object(**bucket, Key="draft", VersionId=one["VersionId"])["Body"].read() for one in versions]
        assert sorted(found) == kept

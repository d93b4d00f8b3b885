"""etcd, kube-apiserver and kube-controller-manager. With no nodes, objects are real but no pod ever runs."""

import json
import secrets
import shutil
import ssl
import urllib.request
from dataclasses import dataclass
from pathlib import Path

from moorage.config.operators import CUSTOM_KINDS, CustomKind
from moorage.core.models import Json
from moorage.core.objects import manifest
from moorage.core.problems import MoorageError
from moorage.source.programs import ProgramFailed, run
from moorage_ops.sandbox.processes import LOOPBACK, Daemon, free_ports
from moorage_stacks.kube import as_list

_CONTEXT = "sandbox"


@dataclass(frozen=True)
class ControlPlane:
    folder: Path

    @property
    def _daemons(self) -> list[Daemon]:
        return [Daemon(self.folder, program) for program in ("etcd", "kube-apiserver", "kube-controller-manager")]

    @property
    def _facts(self) -> Json:
        facts: Json = json.loads((self.folder / "facts.json").read_text())
        return facts

    @property
    def is_running(self) -> bool:
        return (self.folder / "identity").exists() and all(daemon.pid() for daemon in self._daemons)

    @property
    def identity(self) -> str:
        return (self.folder / "identity").read_text()

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self._facts['port']}"

    def start(self, crds: Path | None) -> None:
        """`crds` is a folder of real definitions. A kind that Moorage writes and it lacks gets no schema."""
        self.stop()
        self.folder.mkdir(mode=0o700, parents=True)
        try:
            self._start_api_server()
            self._define_kinds(crds)
            # Last, so that its garbage collector knows every kind from the start.
            self._daemons[2].start(
                f"--kubeconfig={self.folder / 'kubeconfig'}",
                "--secure-port=0",
                "--leader-elect=false",
                f"--flex-volume-plugin-dir={self.folder / 'flex'}",
                "--kube-api-qps=200",
                "--kube-api-burst=400",
            )
            uid = self.kubectl("get", "namespace", "kube-system", "--output=jsonpath={.metadata.uid}")
            (self.folder / "identity").write_text(uid)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        for daemon in reversed(self._daemons):
            daemon.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def kubectl(self, *args: str, stdin: str = "") -> str:
        env = {
            "KUBECONFIG": str(self.folder / "kubeconfig"),
            "KUBECACHEDIR": str(self.folder / "kubectl-cache"),
        }
        return run("kubectl", *args, stdin=stdin, env=env)

    def ensure_namespace(self, name: str) -> None:
        self.kubectl("apply", "--server-side", "--filename=-", stdin=json.dumps(manifest("v1", "Namespace", name)))

    def kubeconfig(self, context: str) -> Json:
        authority = str(self.folder / "certs" / "apiserver.crt")
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": _CONTEXT, "cluster": {"server": self.url, "certificate-authority": authority}}],
            "users": [{"name": _CONTEXT, "user": {"token": self._facts["token"]}}],
            "contexts": [{"name": context, "context": {"cluster": _CONTEXT, "user": _CONTEXT}}],
            "current-context": context,
        }

    def _start_api_server(self) -> None:
        etcd, api_server, _ = self._daemons
        client_port, peer_port, port = free_ports(3)
        token = secrets.token_hex(16)
        (self.folder / "facts.json").write_text(json.dumps({"port": port, "token": token}))
        (self.folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        (self.folder / "kubeconfig").write_text(json.dumps(self.kubeconfig(_CONTEXT)))
        client, peer = (f"http://{LOOPBACK}:{number}" for number in (client_port, peer_port))
        etcd.start(
            f"--data-dir={self.folder / 'etcd'}",
            f"--listen-client-urls={client}",
            f"--advertise-client-urls={client}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
        )
        # The server makes this key for its own certificate before it reads the one that signs tokens.
        key = self.folder / "certs" / "apiserver.key"
        api_server.start(
            f"--etcd-servers={client}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--cert-dir={key.parent}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--token-auth-file={self.folder / 'tokens.csv'}",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
        )
        api_server.wait_until(self._is_ready)

    def _is_ready(self) -> bool:
        try:
            trust = ssl.create_default_context(cafile=self.folder / "certs" / "apiserver.crt")
            direct = urllib.request.build_opener(
                urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust)
            )
            direct.open(f"{self.url}/readyz", timeout=2).close()
        except OSError:
            return False
        return True

    def _define_kinds(self, crds: Path | None) -> None:
        if crds and not any(crds.glob("*.y*ml")):
            raise MoorageError(f"MOORAGE_CRDS names {crds}, which has no YAML files; correct it, or unset it")
        apply = ("apply", "--server-side", "--validate=false", "--output=name")
        applied = self.kubectl(*apply, f"--filename={crds}").split() if crds else []
        defined = {name.rpartition("/")[2] for name in applied if name.startswith("customresourcedefinition")}
        if missing := [schemaless(kind) for kind in CUSTOM_KINDS if kind.definition not in defined]:
            self.kubectl(*apply, "--filename=-", stdin=as_list(missing))
        wanted = defined | {kind.definition for kind in CUSTOM_KINDS}
        self._daemons[1].wait_until(lambda: wanted <= self._served())

    def _served(self) -> set[str]:
        try:
            return set(self.kubectl("api-resources", "--output=name").split())
        except ProgramFailed:
            return set()  # A group that is listed but not served yet.


def schemaless(kind: CustomKind) -> Json:
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": kind.version, "served": True, "storage": True, "schema": {"openAPIV3Schema": anything}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # Groups under k8s.io are refused without this.
        "metadata": {
            "name": kind.definition,
            "annotations": {"api-approved.kubernetes.io": "unapproved, a sandbox's"},
        },
        "spec": {
            "group": kind.group,
            "names": {"kind": kind.kind, "plural": kind.plural},
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "versions": [version | {"subresources": {"status": {}}}],
        },
    }

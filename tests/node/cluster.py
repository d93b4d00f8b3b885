"""The cluster that the scenarios run on."""

import json
import os

from moorage.config.operators import OPERATORS
from moorage.source.programs import search_path
from node.rig import images, operators
from node.rig.machine import Node
from node.rig.settings import CONTEXT
from support.repository import run
from support.tools import lacking

# What the scenarios take over from a stack's config.
_INHERITED = ("gateway", "ingress", "domain", "storageClass", "images", "imagePullSecrets")
NODE_CONFIG = {
    "gateway": {"name": "public", "namespace": "gateway"},
    "ingress": {"className": "traefik", "proxies": [{"namespace": "gateway"}]},
}


class Cluster:
    # What comes before a command, so that it reaches the cluster.
    prefix = ()
    # A folder that outlives the cluster.
    offsite = None

    def __init__(self, kubeconfig, context, config, app_image=images.APP):
        self.kubeconfig, self.context, self.config, self.app_image = kubeconfig, context, config, app_image

    def kubectl(self, *args, **keys):
        env = os.environ | {"KUBECONFIG": str(self.kubeconfig), "PATH": search_path()}
        return run(*self.prefix, "kubectl", f"--context={self.context}", *args, cwd="/", env=env, **keys)

    def apply(self, *bodies):
        self.kubectl("apply", "-f-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": bodies}))

    def operators(self):
        """Those that are there, by their definitions, as a stack's config writes them."""
        defined = self.kubectl("get", "crds,apiservices", "--output=jsonpath={.items[*].metadata.name}").out.split()
        found = [name for name, one in OPERATORS.items() if one.kinds and one.kinds[0].definition in defined]
        found += ["metrics-server"] if "v1beta1.metrics.k8s.io" in defined else []
        written = {name: one for name, one in self.config.get("operators", {}).items() if isinstance(one, dict)}
        return {name: written.get(name, {}) | {"mode": "provided"} for name in found}

    def require(self, *names):
        """Each is an operator, or a key of the config."""
        if missing := set(names) - self.operators().keys() - self.config.keys():
            lacking(f"the cluster has no {', '.join(sorted(missing))}")

    def stack_config(self, environment):
        config = {key: self.config[key] for key in _INHERITED if key in self.config}
        if "gateway" in config:
            config["gateway"] = config["gateway"] | {"install": False}
            config.pop("ingress", None)
        wanted = {name: one for name, one in self.operators().items() if name not in ("prometheus-operator", "sloth")}
        if self.app_image != images.APP:
            config["images"] = config.get("images", {}) | {images.APP: self.app_image}
        # The plugin's chart needs it, but Moorage writes none of its objects here.
        wanted.setdefault("cert-manager", "provided")
        own = {"tier": "dev", "context": self.context, "environments": [environment], "operators": wanted}
        return {"domain": "example.test", **config, **own}


class OwnNode(Cluster):
    def __init__(self, wanted, offsite):
        super().__init__(None, CONTEXT, NODE_CONFIG)
        self.wanted, self.offsite, self.node = wanted, offsite, None

    def start(self):
        self.node = Node()
        self.node.start()
        self.kubeconfig, self.prefix = self.node.kubeconfig, self.node.prefix
        operators.install(self.node, self.wanted)

    def close(self):
        if self.node:
            self.node.close()

    def lose(self):
        """Ends it without warning, and starts an empty one."""
        self.close()
        self.start()

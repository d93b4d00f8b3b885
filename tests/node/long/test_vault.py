"""External Secrets with a real Vault, set up by the script that `secret-store` prints."""

import secrets

from moorage.core.objects import manifest
from node.fleet import app
from node.rig.images import VAULT
from node.rig.machine import wait_until
from node.rig.manifests import listening, placed


def test_a_vault_entry_reaches_only_its_own_environment(fleet, cluster):
    cluster.require("external-secrets")
    variables = {"VAULT_TOKEN": secrets.token_hex(16), "VAULT_ADDR": "http://127.0.0.1:8200", "HOME": "/tmp"}
    container = {
        "image": VAULT,
        "command": ["vault", "server", "-dev", "-dev-listen-address=:8200", "-dev-root-token-id=$(VAULT_TOKEN)"],
        "env": [{"name": name, "value": value} for name, value in variables.items()],
        **listening(8200),
    }
    host = fleet.serve("vault", container, ports=[8200], role="system:auth-delegator")

    def in_vault(script):
        cluster.kubectl(
            "exec", "-i", f"--namespace={fleet.outside}", "deployment/vault", "--", "sh", "-e", stdin=script
        )

    def reading(name):
        return fleet.system(name, {"api": app(secrets=[{"name": "pay", "remote": {"keys": ["PAY_KEY"]}}])})

    fleet.config["secretBackend"] = {"type": "vault", "server": f"http://{host}:8200"}
    fleet.declare(reading("shop"), reading("news"))
    in_vault(
        "vault auth enable kubernetes\n"
        "vault write auth/kubernetes/config kubernetes_host=https://kubernetes.default.svc\n"
        f"vault kv put secret/shop/{fleet.stack}/pay PAY_KEY=the-shops\n"
        f"vault kv put secret/shop/prod/pay PAY_KEY=productions\n"
        f"vault kv put secret/news/{fleet.stack}/pay PAY_KEY=the-news\n"
    )
    in_vault(fleet.moorage("secret-store", fleet.stack).out)
    fleet.up()
    for system in ("shop", "news"):
        given = fleet.kubectl(system, "exec", "service/api", "--", "sh", "-c", "echo $PAY_KEY").out
        assert given == {"shop": "the-shops\n", "news": "the-news\n"}[system]

    def is_readable(name, system, store, path):
        """Past `check`, as someone who may write objects in that system's namespace."""
        spec = {
            "secretStoreRef": {"kind": "ClusterSecretStore", "name": f"moorage.{store}.{fleet.stack}"},
            "data": [{"secretKey": "value", "remoteRef": {"key": path, "property": "PAY_KEY"}}],
        }
        cluster.apply(
            placed(fleet.namespace(system), manifest("external-secrets.io/v1", "ExternalSecret", name, spec=spec))
        )
        status = wait_until("its status", lambda: fleet.get(system, "externalsecret", name).get("status"))
        return status["conditions"][0]["status"] == "True"

    own = f"shop/{fleet.stack}/pay"
    assert is_readable("own", "shop", "shop", own)
    assert not is_readable("other-environment", "shop", "shop", "shop/prod/pay")
    assert not is_readable("other-system", "news", "news", own)
    assert not is_readable("other-store", "news", "shop", own)

    # The entry is still ready from before this change.
    fleet.change(
        "systems/shop.yaml", lambda entry: entry["components"]["api"]["secrets"][0]["remote"].update(keys=["NONE"])
    )
    fleet.configure(wait="20s")
    assert "FAILED: shop: ExternalSecret pay" in fleet.up(code=1).err

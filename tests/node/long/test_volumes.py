"""Volumes come back through a real Velero, by the commands in docs/backups.md."""

import json
import re

import pytest

from node.fleet import app
from node.rig import images
from node.rig.machine import wait_until
from support.fleets import dump

# Like MySQL, it reads its password only at its first start, and keeps it with its data.
NOTEBOOK_SERVER = """
import os, pathlib, signal, socketserver
password, notes = pathlib.Path("/data/password"), pathlib.Path("/data/notes")
if not password.exists():
    password.write_text(os.environ["PASSWORD"])
class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        given, _, note = self.rfile.readline().decode().strip().partition(" ")
        if given == password.read_text():
            with notes.open("a") as file:
                file.write(note)
            self.wfile.write(notes.read_bytes())
signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
socketserver.TCPServer(("", 7000), Handler).serve_forever()
"""
NOTEBOOK_CLIENT = """
import os, socket, sys
with socket.create_connection((os.environ["NOTEBOOK_HOST"], 7000), 5) as server:
    server.sendall(f"{os.environ['NOTEBOOK_PASSWORD']} {sys.argv[1]}\\n".encode())
    print(server.recv(100).decode(), end="")
"""
NOTEBOOK = {
    "description": "Keeps notes.",
    "versions": {"1": f"{images.APP}:1.0.0"},
    "port": 7000,
    "user": 1000,
    "storage": {"path": "/data"},
    "credentials": {"password": "app"},
    "command": ["python3", "-c", NOTEBOOK_SERVER],
    "env": {"PASSWORD": "${password}"},
    "secret": {"host": "${host}", "password": "${password}"},
    "variables": {"NOTEBOOK_HOST": "host", "NOTEBOOK_PASSWORD": "password"},
}
SHOW_PASSWORD = ("sh", "-c", "echo $NOTEBOOK_PASSWORD")
FILES = {"files": {"path": "/files", "size": "1Gi"}}


@pytest.fixture
def deploy(fleet, cluster):
    """Deploys `shop` with backups, under a policy that does not list Velero's registry."""
    cluster.require("velero")
    offsite = fleet.offsite_bucket("shop")

    def deployed(components, resources=None, files=None, **keys):
        environments = {fleet.stack: {"backup": {"to": "offsite"}}}
        resources = {"offsite": offsite, **(resources or {})}
        shop = fleet.system("shop", components, environments=environments, resources=resources, **keys)
        policy = {"registries": [images.APP], "tiers": {"dev": {"quota": {"cpu": 4, "memory": "8Gi"}}}}
        fleet.declare(shop, policy=policy, files=files)
        fleet.up()

    return deployed


def back_up(fleet, cluster):
    wait_until("the bucket", lambda: velero(cluster, "bsl", fleet.namespace("shop")).get("phase") == "Available")
    name = fleet.in_env("backup", "shop", "--wait", "600").out.strip()
    # Otherwise BackupIncomplete would fire.
    assert "warnings" not in velero(cluster, "backups.velero.io", name)
    return name


def velero(cluster, kind, name):
    return cluster.kubectl("get", "--namespace=velero", kind, name, "--output=json").json.get("status", {})


def in_api(fleet, *command, **keys):
    return fleet.kubectl("shop", "exec", "service/api", "--", *command, **keys).out


def claims(fleet):
    return {one["metadata"]["name"] for one in fleet.get("shop", "persistentvolumeclaims")["items"]}


def test_a_components_files_come_back_and_an_unmounted_volume_is_reported(fleet, cluster, deploy):
    deploy({"api": app(volumes=FILES | {"empty": {"path": "/empty", "size": "1Gi"}})})
    in_api(fleet, "sh", "-c", "echo then > /files/a")
    backup = back_up(fleet, cluster)
    in_api(fleet, "sh", "-c", "rm /files/a; echo now > /files/b")

    fleet.in_env("restore", "shop", "--backup", backup)
    fleet.up()
    assert in_api(fleet, "cat", "/files/b") == "now\n"
    status = ("status", fleet.stack, "--format=json")
    wait_until("the copy", lambda: all(one["health"] == "healthy" for one in fleet.moorage(*status, code=None).json))
    fleet.in_env("restore", "shop", "--finish")
    fleet.up()
    assert in_api(fleet, "sh", "-c", "echo again >> /files/a; cat /files/*") == "then\nagain\n"
    assert claims(fleet) == {"api-files", "api-files-r1", "api-empty", "api-empty-r1"}
    examined = fleet.moorage("doctor", fleet.stack, code=None).out
    assert "storage class" in examined and "hostPath" not in examined
    # The helper pod is still there, and mounts the same claims.
    later = back_up(fleet, cluster)
    fleet.kubectl("shop", "delete", "pods", "-l", "velero.io/restore-name")

    # In place, the claim stays Pulumi's own, and protected.
    in_api(fleet, "rm", "/files/a")
    fleet.in_env("restore", "shop/api-files", "--backup", later, "--yes")
    assert in_api(fleet, "cat", "/files/a") == "then\nagain\n"
    fleet.moorage("drift", fleet.stack)
    fleet.change("systems/shop.yaml", lambda shop: shop["components"]["api"]["volumes"]["files"].update(size="2Gi"))
    fleet.up()

    fleet.kubectl("shop", "scale", "deployment/api", "--replicas=0")
    wait_until("the pod's end", lambda: not fleet.get("shop", "pods")["items"])
    assert "without api-empty-r1, api-files-r1." in fleet.in_env("backup", "shop", "--wait", "600", code=1).err


def test_the_messages_of_three_nats_servers_come_back_and_the_restore_can_be_undone(fleet, cluster, deploy):
    components = {"api": app(provides=["placed"], consumes=["placed"])}
    deploy(components, {"bus": {"type": "broker", "replicas": 3}}, apis={"placed": {"type": "events"}})

    def ask(path):
        """Once the servers have chosen their leaders."""
        url = f"http://127.0.0.1:8080{path}"
        return json.loads(wait_until(path, lambda: (got := fleet.client("shop/api", "get", url))[0] == 200 and got[1]))

    ask("/publish?m=first")
    backup = back_up(fleet, cluster)
    assert ask("/next") == "first"
    ask("/publish?m=second")

    fleet.in_env("restore", "shop/bus", "--backup", backup, "--yes")
    assert ask("/next") == "first"
    fleet.moorage("drift", fleet.stack)
    undone = fleet.in_env("restore", "shop/bus", "--undo", "--yes")
    assert ask("/next") == "second"

    cluster.kubectl(*re.search(r"kubectl (.*)", undone.out)[1].split())
    assert claims(fleet) == {f"data-shop-bus-{index}" for index in range(3)}


def test_a_described_types_data_and_password_come_back_after_the_stack_and_its_objects_are_lost(fleet, cluster, deploy):
    def note(text=""):
        return wait_until("the notebook", lambda: in_api(fleet, "python3", "-c", NOTEBOOK_CLIENT, text, code=None))

    components = {"api": app(uses=["notes"])}
    deploy(components, {"notes": {"type": "notebook"}}, files={"types/notebook.yaml": dump(NOTEBOOK)})
    assert note("then") == "then"
    backup, password = back_up(fleet, cluster), in_api(fleet, *SHOW_PASSWORD)

    lose_the_environment(fleet, cluster)
    fleet.up()
    assert note("empty") == "empty" and in_api(fleet, *SHOW_PASSWORD) != password
    wait_until("the old backups", lambda: backup in fleet.in_env("backup", "shop", "--list").out, 180)
    assert "pass --yes" in fleet.in_env("restore", "shop/notes", "--backup", backup, code=1).err
    assert claims(fleet) == {"data-shop-notes-0"}
    restored = fleet.in_env("restore", "shop/notes", "--backup", backup, "--yes")
    assert note() == "then" and password.strip() not in restored.text
    assert "No changes" in fleet.moorage("preview", fleet.stack).out


def lose_the_environment(fleet, cluster):
    """The node is shared, so this removes what a new cluster and stack would lack, and keeps only the bucket."""
    namespace, own = fleet.namespace("shop"), f"--selector=moorage.dev/system=shop,moorage.dev/cluster={fleet.stack}"
    fleet.kubectl("shop", "label", "namespaces,secrets,statefulsets", own, "moorage.dev/protected-")
    cluster.kubectl("delete", "namespace", namespace)
    records = "schedules,backupstoragelocations,backups.velero.io,configmaps,externalsecrets"
    identity = "clustersecretstores,serviceaccounts,roles,rolebindings"
    cluster.kubectl("delete", "--all-namespaces", f"{records},{identity}", own)
    cluster.kubectl("delete", "--namespace=velero", "backuprepositories", f"-lvelero.io/volume-namespace={namespace}")
    state = fleet.run("pulumi", "stack", "export").json
    resources = state["deployment"]["resources"]
    resources[:] = [one for one in resources if not one["urn"].rpartition("::")[2].startswith("shop")]
    fleet.run("pulumi", "stack", "import", stdin=json.dumps(state))

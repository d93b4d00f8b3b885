"""A real mongod. The test stands in for the image's entrypoint, and Node for mongosh."""

import json
import subprocess

import pymongo
import pytest
from pymongo.errors import OperationFailure

from moorage.source.programs import search_path
from moorage_ops.sandbox.processes import LOOPBACK
from support.pods import Host
from support.tools import MONGODB, NODE, require

POD = "shop-store-0"


def test_mongodb_serves_its_users_refuses_others_and_keeps_its_data(live, tmp_path, request):
    require(MONGODB, NODE)
    live.declare(live.with_resource({"type": "mongodb"}))
    live.plain_up()
    host = Host(live, "shop", tmp_path)
    request.addfinalizer(host.stop)
    port = host.port(POD, 27017)

    def on_loopback(pod, args):
        # The image's own setting, unless the pod has another. With it, mongod exits on Linux 6.19 or later.
        tunables = host.variables("statefulset", "shop-store").get("GLIBC_TUNABLES", "glibc.pthread.rseq=0")
        args = ["env", f"GLIBC_TUNABLES={tunables}", *args]
        return [*args, f"--dbpath={tmp_path / pod / 'data'}", f"--port={port}", "--bind_ip", LOOPBACK, "--nounixsocket"]

    host.start("shop-store", 0, on_loopback, 27017)
    first_start(port, host.variables("statefulset", "shop-store"), tmp_path / POD / "files" / "file-0")
    given = host.variables("deployment", "api")
    with pymongo.MongoClient(given["MONGODB_URL"]) as app:
        app.get_default_database().baskets.insert_one({"_id": 1, "is": "full"})
        app.get_default_database().baskets.create_index("is")
        with pytest.raises(OperationFailure):
            app.admin.system.users.find_one()

    host.stop()
    host.start("shop-store", 0, on_loopback, 27017)
    database = given["MONGODB_DATABASE"]
    login = {"username": given["MONGODB_USER"], "password": given["MONGODB_PASSWORD"], "authSource": database}
    with pymongo.MongoClient(LOOPBACK, port, **login) as app:
        assert app[database].baskets.find_one() == {"_id": 1, "is": "full"}
    for wrong in (login | {"password": "wrong"}, {}):
        with pymongo.MongoClient(LOOPBACK, port, **wrong) as stranger, pytest.raises(OperationFailure):
            stranger[database].baskets.find_one()


def first_start(port, env, script):
    root, password = env["MONGO_INITDB_ROOT_USERNAME"], env["MONGO_INITDB_ROOT_PASSWORD"]
    with pymongo.MongoClient(LOOPBACK, port) as client:
        client.admin.command("createUser", root, pwd=password, roles=["root"])
    program = "const db = {createUser: user => console.log(JSON.stringify(user))};" + script.read_text()
    user = json.loads(subprocess.check_output(["node", "--eval", program], env={**env, "PATH": search_path()}))
    with pymongo.MongoClient(LOOPBACK, port, username=root, password=password) as client:
        client[env["MONGO_INITDB_DATABASE"]].command("createUser", user.pop("user"), **user)

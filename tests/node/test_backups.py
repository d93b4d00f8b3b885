"""A database's backups, through the Barman Cloud plugin to an S3 server."""

import datetime
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from node.fleet import app
from node.rig.machine import wait_until

DATABASE = "clusters.postgresql.cnpg.io"


def now():
    """A whole second, with no write close to it."""
    time.sleep(1.5)
    moment = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    time.sleep(1)
    return moment


def numbers(fleet):
    return [number for (number,) in fleet.sql("shop/api", "select number from rows order by 1")]


def await_backup(fleet, server):
    def ended():
        backups = fleet.get("shop", "backups.postgresql.cnpg.io")["items"]
        own = [one.get("status", {}) for one in backups if one["spec"]["cluster"]["name"] == server]
        return [(one["phase"], one.get("error")) for one in own if one.get("phase") in ("completed", "failed")]

    assert wait_until(f"a backup of {server}", ended) == [("completed", None)]


def test_rows_come_back_after_a_mistake_and_after_the_loss_of_the_cluster(fleet, cluster):
    cluster.require("cloudnative-pg", "barman-cloud")
    resources = {"db": {"type": "database"}, "offsite": fleet.offsite_bucket("shop")}
    fleet.declare(fleet.system("shop", {"api": app(uses=["db"])}, resources=resources))
    fleet.up()
    fleet.sql("shop/api", "create table rows as select generate_series(1, 3) as number")
    too_early = now()

    fleet.change("systems/shop.yaml", lambda entry: entry["resources"]["db"].update(backup={"to": "offsite"}))
    fleet.up()
    await_backup(fleet, "shop-db")
    assert "app has 3 rows in 1 table" in fleet.in_env("backup", "shop/db", "--verify").out
    assert [one["metadata"]["name"] for one in fleet.get("shop", DATABASE)["items"]] == ["shop-db"]

    fleet.sql("shop/api", "insert into rows values (4)")
    before_the_mistake = now()
    fleet.sql("shop/api", "delete from rows where number > 1")
    assert "choose a later time" in fleet.in_env("restore", "shop/db", "--time", too_early, code=1).err
    assert "fails unless" not in fleet.in_env("restore", "shop/db", "--time", before_the_mistake).err
    fleet.up()
    assert numbers(fleet) == [1, 2, 3, 4]

    if not cluster.offsite:
        pytest.skip("all passed but the loss of the cluster, which is tried only on the scenarios' own node")
    await_backup(fleet, "shop-db-r1")
    fleet.sql("shop/api", "insert into rows values (5)")
    fleet.in_env("backup", "shop/db", "--wait=120")
    cluster.lose()

    # The runbook's steps.
    fleet.run("pulumi", "stack", "rm", fleet.stack, "--force", "--preserve-config", "--yes")
    fleet.moorage("cluster", "add", fleet.stack)
    fleet.in_env("restore", "shop/db", "--latest", "--lost")
    with ThreadPoolExecutor() as pool:
        deploying = pool.submit(fleet.up)
        fleet.fill_store("shop")
        deploying.result()
    assert numbers(fleet) == [1, 2, 3, 4, 5]
    await_backup(fleet, "shop-db-r2")

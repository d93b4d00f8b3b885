"""Changes to a system that is in use, and changes that fail."""

import json
import re

from node.fleet import CLIENT, app
from node.rig.machine import wait_until

DATABASE = "clusters.postgresql.cnpg.io"


def migrating(*statements):
    return {"command": [*CLIENT, "sql", "; ".join(statements)]}


def test_no_acknowledged_row_is_lost_in_a_release_a_rotation_a_failover_and_a_major_upgrade(fleet, cluster):
    cluster.require("cloudnative-pg")
    migrate = migrating(
        "create table if not exists rows (number int)",
        "create table if not exists migrations (server text)",
        "insert into migrations values (left(current_setting('server_version'), 2))",
    )
    api = app(uses=["db"], replicas=2, migrate=migrate, egress="closed")
    writer = app("worker", calls=["api"], command=["sh", "-c", 'exec "$@" "$API_URL"', "sh", *CLIENT, "write-rows"])
    database = {"type": "database", "replicas": 2}
    fleet.declare(fleet.system("shop", {"api": api, "writer": writer}, resources={"db": database}))

    def tries():
        return [json.loads(line) for line in fleet.kubectl("shop", "logs", "deployment/writer").out.splitlines()]

    def acknowledged():
        return {number for number, _, (status, _) in tries() if status == 200}

    def writes_go_on():
        before = len(acknowledged())
        wait_until("more rows", lambda: len(acknowledged()) > before + 3)

    def edit(section, name, **keys):
        fleet.change("systems/shop.yaml", lambda entry: entry[section][name].update(keys))

    def migrations():
        return [server for (server,) in fleet.sql("shop/api", "select * from migrations")]

    fleet.up()
    writes_go_on()

    start = len(tries())
    fleet.pin("shop/api", "1.0.1")
    fleet.up()
    writes_go_on()
    during = tries()[start:]
    assert [one for one in during if (one[1][0], one[2][0]) != (200, 200)] == []
    assert {json.loads(version) for _, (_, version), _ in during} == {"1.0.0", "1.0.1"}
    assert migrations() == ["17", "17"]

    password = fleet.get("shop", "secret", "shop-db-app")["data"]["password"]
    edit("resources", "db", rotation=1)
    edit("components", "api", env={"GREETING": "hello"})
    assert "migration" not in fleet.up().out
    assert fleet.get("shop", "secret", "shop-db-app")["data"]["password"] != password
    writes_go_on()
    assert migrations() == ["17", "17"]

    primary = fleet.get("shop", DATABASE, "shop-db")["status"]["currentPrimary"]
    standbys = "select sync_state from pg_stat_replication"
    assert fleet.kubectl("shop", "exec", primary, "-c", "postgres", "--", "psql", "-Atc", standbys).out == "quorum\n"
    fleet.kubectl("shop", "delete", "pod", primary, "--grace-period=1")
    wait_until("a failover", lambda: fleet.get("shop", DATABASE, "shop-db")["status"]["currentPrimary"] != primary)
    writes_go_on()
    wait_until("the old primary", lambda: fleet.moorage("status", fleet.stack, code=None).out.count("healthy") == 3)

    fleet.in_env("upgrade", "shop/db", "--to=18", "--no-backup")
    fleet.pin("shop/api", "1.0.2")
    fleet.up()
    assert migrations() == ["17", "17", "18"]
    writes_go_on()

    wanted = acknowledged()
    assert wanted <= {number for (number,) in fleet.sql("shop/api", "select number from rows")}


def test_a_failed_release_and_a_failed_upgrade_stop_no_other_system_and_the_runbook_brings_them_back(fleet, cluster):
    cluster.require("cloudnative-pg")
    # pg_upgrade refuses a column of this type.
    migrate = migrating("create table kept as select 7 as number, 'now'::regproc as function")
    shop = fleet.system("shop", {"api": app(uses=["db"], migrate=migrate)}, resources={"db": {"type": "database"}})
    picky = 'echo "no luck with $KEY"; [ "$APP_VERSION" = 1.0.0 ] || [ "$LUCK" ] || exit 3'
    api = app(migrate={"command": ["sh", "-c", picky]}, secrets=[{"name": "key", "generate": ["KEY"]}])
    mail = fleet.system("mail", {"api": api, "twin": {"type": "service", "imageFrom": "api"}})
    fleet.declare(shop, mail, fleet.system("news"), fleet.system("other"))
    fleet.up()

    def run_as(system, **keys):
        fleet.change(f"systems/{system}.yaml", lambda entry: entry["components"]["api"].update(keys))

    def run_database_as(version):
        fleet.change("systems/shop.yaml", lambda entry: entry["resources"]["db"].update(version=version))

    def fails_while_other_ships(tag):
        fleet.pin("other/api", tag)
        ran = fleet.up(code=1)
        assert fleet.ask("other/api") == tag and "FAILED: other" not in ran.err
        return ran.err

    def failed_migrations():
        return [job["metadata"]["uid"] for job in fleet.get("mail", "jobs")["items"] if job["status"].get("failed")]

    fleet.pin("mail/api", "1.0.1")
    said = fails_while_other_ships("1.0.1")
    assert re.search(r"pod api-migrate-\S+ failed \(exit 3.*\n +no luck with \[secret\]", said)
    assert fleet.ask("mail/api") == fleet.ask("mail/twin") == "1.0.0"
    (migration,) = failed_migrations()

    entry = fleet.read("systems/mail.yaml")
    run_as("mail", typo="which holds it, failed migration and all")
    run_as("news", command=["sh", "-c", "echo the config is missing; exit 1"])
    fleet.in_env("upgrade", "shop/db", "--to=18", "--no-backup")
    fleet.configure(wait="60s")
    said = fails_while_other_ships("1.0.2")
    assert re.search(r"component api in \S+: pod api-\S+.*\n +the config is missing", said)
    assert fleet.ask("news/api") == "1.0.0" and failed_migrations() == [migration]
    status = fleet.moorage("status", fleet.stack, "--system=shop", code=1).out
    for text in (said, status):
        assert re.search(r"pod shop-db-1-major-upgrade-\S+ failed", text) and "reg* data types" in text

    run_database_as(17)
    assert "rollbacks:" in fleet.moorage("preview", fleet.stack, "--system=shop", code=1).out
    run_database_as(18)
    # A refresh makes the engine forget that the upgrade failed.
    fleet.run("pulumi", "refresh", "--yes", "--skip-preview")
    fleet.configure(wait="5s")
    assert "an earlier change has not taken effect" in fleet.up("--system=shop", code=1).err

    fleet.write({"systems/mail.yaml": entry})
    run_as("mail", env={"LUCK": "yes"})
    run_as("news", command=[])
    run_database_as(17)
    rollback = {"system": "shop", "environment": fleet.stack, "resource": "db", "version": "17"}
    fleet.change("policy.yaml", lambda policy: policy.update(rollbacks=[rollback | {"expires": "2999-01-01"}]))
    fleet.configure(wait=True)
    said = fleet.up().text
    assert "version 18 → 17" in said and not re.search("BackoffLimit|MinimumReplicas|CrashLoop|conditions", said)
    assert fleet.sql("shop/api", "select number, left(version(), 13) from kept") == [[7, "PostgreSQL 17"]]
    assert fleet.ask("mail/twin") == "1.0.1"
    fleet.moorage("status", fleet.stack)
    fleet.moorage("drift", fleet.stack)

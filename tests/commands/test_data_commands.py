"""`backup`, `restore` and `upgrade`, as far as they go with no cluster."""

import contextlib
import datetime
import io
import os
import sys
from unittest import mock

import pytest
import yaml

from moorage_cli.main import main
from support.fleets import OPERATORS, cluster, service, system
from support.repository import Ran

ENTRY = "systems/0.yaml"
STAGES = ("dev", "staging", "prod")
WITH_BACKUPS = OPERATORS | dict.fromkeys(("barman-cloud", "cert-manager", "seaweedfs", "velero"), "provided")
BACKUP = {"to": "vault"}


def ago(**span):
    return (datetime.datetime.now(datetime.UTC) - datetime.timedelta(**span)).strftime("%Y-%m-%dT%H:%M:%SZ")


def declare(repository, *others, environments=None, **resources):
    resources = {"db": {"type": "database", "backup": BACKUP}, "hot": {"type": "cache"}, **resources}
    components = {
        "api": service(uses=list(resources), volumes={key: {"path": f"/{key}", "size": "1Gi"} for key in "ab"}),
        "web": service(volumes={"files": {"path": "/files", "size": "1Gi"}}),
        "plain": service(),
    }
    environments = environments or {"dev": {"backup": BACKUP}, "staging": {}, "prod": {}}
    resources |= {"vault": {"type": "bucket"}, "idle": {"type": "cache"}}
    clusters = {
        "dev": cluster(environments=["dev", "trial"], operators=WITH_BACKUPS),
        "prod": cluster("upper", STAGES[1:], operators=WITH_BACKUPS),
    }
    repository.declare(system("shop", components, environments, resources=resources), *others, clusters=clusters)


def entry(repository):
    return yaml.safe_load(repository.read(ENTRY))


def done(repository, command, code=0):
    """In this process, as there are many of them and a start costs a second."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(repository.root),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch.dict(os.environ, repository.env, clear=True),
        mock.patch.object(sys, "argv", ["moorage", *command.split()]),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    ran = Ran(ended.value.code, out.getvalue(), err.getvalue())
    assert ran.code == code, ran
    return ran


def refused(repository, command, code=1):
    before = repository.snapshot()
    said = done(repository, command, code).err
    assert repository.snapshot() == before
    return said


@pytest.mark.parametrize("command", ["backup", "restore --latest", "upgrade --to 18"])
def test_only_a_server_that_the_system_runs_is_acted_on(repository, command):
    provider = system("data", {}, STAGES, resources={"pg": {"type": "database", "offeredTo": ["shop"]}})
    declare(
        repository, provider, rds={"type": "database", "external": True}, part={"type": "database", "attach": "data/pg"}
    )
    for name, why in (
        ("rds", "is external in dev"),
        ("part", "is attached to data/pg"),
        ("idle", "does not run in dev"),
        ("dbb", "did you mean 'db'"),
    ):
        assert why in refused(repository, f"{command} shop/{name} --env dev")
    assert "has no environment" in refused(repository, f"{command} shop/db --env nowhere")
    repository.edit(ENTRY, "type: cache", "type: cash")
    assert "unknown type 'cash'" in refused(repository, f"{command} shop/db --env dev")


def test_a_backup_must_be_configured(repository):
    declare(repository, db={"type": "database"})
    assert "give it `backup: {to: BUCKET}`" in refused(repository, "backup shop/db --env dev")
    assert "`moorage backup shop --env dev`" in refused(repository, "backup shop/hot --env dev")
    assert "has no backup in prod" in refused(repository, "backup shop --env prod")
    assert "nothing to --wait for" in refused(repository, "backup shop --env dev --list --wait 5", code=2)
    assert "has no `backup` in dev" in refused(repository, "restore shop/db --env dev --latest")


def test_a_database_restore_keeps_its_server_and_says_how_that_goes(repository):
    declare(repository)
    repository.write({ENTRY: "# Ours.\n" + repository.read(ENTRY)})
    moment = datetime.datetime.fromisoformat(ago(hours=2))
    local = moment.astimezone(datetime.timezone(datetime.timedelta(hours=2))).isoformat()
    ran = done(repository, f"restore shop/db --env dev --time {local}")
    first = {"folder": "shop-db-pg17", "time": moment.strftime("%Y-%m-%dT%H:%M:%SZ"), "keeps": 17}
    assert entry(repository)["resources"]["db"]["instances"] == {"dev": {"restores": [first]}}
    assert repository.read(ENTRY).startswith("# Ours.\n")
    assert "retention" not in ran.err

    # The advice works as it is printed, and only in its order.
    restored = repository.read(ENTRY)
    repository.commit()
    repository.edit(ENTRY, ", keeps: 17", "")
    assert "deletes the server shop-db" in done(repository, "check --base HEAD", code=1).text
    repository.write({ENTRY: restored, "policy.yaml": ran.out.split("first deploy `")[1].split("`")[0]})
    repository.commit()
    repository.edit(ENTRY, ", keeps: 17", "")
    done(repository, "check --base HEAD")

    assert "--from shop-db-pg17" in refused(repository, f"restore shop/db --env dev --time {ago(hours=3)}")
    assert "retention of 30 days" in done(repository, f"restore shop/db --env prod --time {ago(days=31)}").err
    done(repository, "restore shop/db --env dev --latest")
    assert entry(repository)["resources"]["db"]["instances"]["dev"]["restores"][1:] == [
        {"folder": "shop-db-r1-pg17", "keeps": 17}
    ]


def test_an_older_archive_sets_the_version_and_a_lost_cluster_keeps_no_server(repository):
    instances = {"prod": {"imageTag": "18.7-standard-trixie"}}
    declare(repository, db={"type": "database", "version": 18, "backup": BACKUP, "instances": instances})
    assert "not an archive" not in done(repository, "restore shop/db --env prod --latest --from shop-db-pg17").err
    assert entry(repository)["resources"]["db"]["instances"]["prod"] == {
        "version": 17,
        "restores": [{"folder": "shop-db-pg17", "keeps": 18}],
    }
    done(repository, "restore shop/db --env prod --latest --lost")
    assert entry(repository)["resources"]["db"]["instances"]["prod"]["restores"] == [
        {"folder": "shop-db-pg17"},
        {"folder": "shop-db-r1-pg17"},
    ]
    assert "not an archive of shop/db" in done(repository, "restore shop/db --env dev --latest --from other-pg18").err


def test_a_restore_that_cannot_work_changes_nothing(repository):
    declare(repository)
    for words, why, code in (
        (f"shop/db --time {ago(hours=-1)}", "is in the future", 1),
        ("shop/db --time 2026-03-01T14:30", "not a time with its zone", 1),
        ("shop/db --latest --from ../other", "an archive folder", 1),
        ("shop/db --latest --from shop-db-pg12", "PostgreSQL 12", 1),
        ("shop/hot --latest", "only a database", 1),
        ("shop --backup other-dev-20260301030000", "not a backup of this environment", 1),
        ("shop --backup shop-dev-20260301030000 --component plain", "has no volume", 1),
        ("shop --finish", "no restore of volumes is under way", 1),
        ("shop/db --backup shop-dev-20260301030000", "pass --time or --latest", 1),
        ("shop/hot --backup shop-dev-20260301030000", "do not hold shop/hot", 1),
        ("shop/vault --undo", "do not hold shop/vault", 1),
        ("shop/web --backup shop-dev-20260301030000", "--component web", 1),
        ("shop --undo", "either --backup or --undo", 2),
        ("shop/hot --undo --backup shop-dev-20260301030000", "either --backup or --undo", 2),
        ("shop/hot --undo --latest", "either --backup or --undo", 2),
        ("shop/db", "--time or --latest", 2),
        (f"shop/db --latest --time {ago(hours=1)}", "--time or --latest", 2),
        ("shop --latest", "write SYSTEM/RESOURCE", 2),
    ):
        assert why in refused(repository, f"restore {words} --env dev", code)
    assert "has no `backup`" in refused(repository, "restore shop --env prod --backup shop-prod-20260301030000")


def test_the_restore_of_an_environment_names_the_command_for_each_server(repository):
    declare(repository, docs={"type": "mongodb"})
    start = "restore shop --env dev --backup shop-dev-20260301030000"
    commands = [line.split("`")[1] for line in done(repository, start).out.splitlines() if "platform team" in line]
    assert commands == [f"moorage {start.replace('shop ', 'shop/docs ')}"]
    assert "has no `backup`" in refused(repository, "restore shop/docs --env prod --undo")


def test_volumes_are_restored_in_two_steps_and_one_restore_at_a_time(repository):
    declare(repository)
    start = "restore shop --env dev --backup shop-dev-20260301030000"
    assert "--finish" in done(repository, f"{start} --component api").out
    assert "is under way" in refused(repository, start)
    assert "resource: api-b, object: api-b," in done(repository, "restore shop --env dev --finish").out
    done(repository, start)
    common = {"backup": "shop-dev-20260301030000", "keeps": True}
    assert entry(repository)["environments"]["dev"]["restores"] == [
        {**common, "volumes": ["api-a", "api-b"], "step": "done"},
        {**common, "volumes": ["api-a", "api-b", "web-files"], "step": "copy"},
    ]
    said = done(repository, "restore shop --env dev --finish").out
    assert "resource: api-a, object: api-a-r1," in said
    assert "resource: web-files, object: web-files," in said


def test_an_upgrade_goes_in_order_and_folds_back_without_moving_a_short_lived_environment(repository):
    environments = {"dev": {}, "trial": {"expires": "2999-01-01"}, "staging": {}, "prod": {}}
    instances = {"staging": {"external": True}, "prod": {"imageTag": "8.1.12"}}
    declare(repository, environments=environments, hot={"type": "cache", "version": 8, "instances": instances})
    last = "upgrade shop/hot --to 9 --env prod --skip-verify"
    assert "--to 9 --env dev` first" in refused(repository, last)
    assert "--to 9 --env prod`" in done(repository, "upgrade shop/hot --to 9 --env dev").out
    assert entry(repository)["resources"]["hot"] == {
        "type": "cache",
        "version": 8,
        "instances": {**instances, "dev": {"version": 9}},
    }
    assert "already has 9" in done(repository, "upgrade shop/hot --to 9 --env dev").out
    assert "downgrade" in refused(repository, "upgrade shop/hot --to 8 --env dev")
    done(repository, last)
    assert entry(repository)["resources"]["hot"] == {
        "type": "cache",
        "version": 9,
        "instances": {"staging": {"external": True}, "trial": {"version": 8}},
    }


def test_an_exact_build_goes_on_the_instance_in_the_same_order(repository):
    declare(repository)
    build = "17.99-standard-trixie"
    assert "cannot be skipped" in refused(repository, f"upgrade shop/db --to {build} --env staging --skip-verify")
    for to, why in (
        ("17.99-alpine", "is not a build of this version"),
        ("17.1-standard-trixie", "downgrade"),
        ("99", "use one of: 15"),
        ("latest", "use one of: 15"),
    ):
        assert why in refused(repository, f"upgrade shop/db --to {to} --env dev")
    assert "a bucket has no version" in refused(repository, "upgrade shop/vault --to 5 --env dev")
    done(repository, f"upgrade shop/db --to {build} --env dev")
    done(repository, f"upgrade shop/db --to {build} --env staging --skip-verify")
    assert entry(repository)["resources"]["db"]["instances"] == {stage: {"imageTag": build} for stage in STAGES[:2]}


def test_a_described_type_is_upgraded_too(repository):
    declare(repository, environments={"dev": {}}, docs={"type": "mongodb"})
    choices = refused(repository, "upgrade shop/docs --to 0 --env dev").split("use one of: ")[1].strip().split(", ")
    build = f"{max(choices)}.999"
    done(repository, f"upgrade shop/docs --to {build} --env dev")
    assert entry(repository)["resources"]["docs"]["instances"]["dev"] == {"imageTag": build}


def test_only_a_dev_cluster_upgrades_a_database_that_has_no_backup(repository):
    declare(repository, db={"type": "database"})
    first, second = "upgrade shop/db --to 18 --env dev", "upgrade shop/db --to 18 --env staging --skip-verify"
    assert "or pass --no-backup" in refused(repository, first)
    done(repository, f"{first} --no-backup")
    assert entry(repository)["resources"]["db"]["instances"] == {"dev": {"version": 18}}
    assert "has no backup" in refused(repository, second)
    assert "only for a dev cluster" in refused(repository, f"{second} --no-backup")

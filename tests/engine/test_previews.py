"""The offline preview tells the same as the engine's."""

import copy

import pytest

from support.fleets import service
from support.live import LiveFleet


def fleet_of(live):
    api = service(
        uses=["db", "hot"],
        provides=["sold", "rest"],
        expose=True,
        secrets=[{"name": "key", "generate": ["A"]}],
    )
    shop = live.system(
        "shop",
        {"api": api, "mail": service(type="worker", consumes=["sold"])},
        apis={"sold": {"type": "events"}, "rest": {"type": "openapi"}},
        resources={"db": {"type": "database"}, "hot": {"type": "cache"}, "bus": {"type": "broker"}},
    )
    policy = {"deletions": [{"system": "doomed", "expires": "2999-01-01"}]}
    entries = {
        "shop": shop,
        "web": live.system("web"),
        "doomed": live.with_resource({"type": "database"}, "doomed"),
    }
    return entries, {"policy": policy, "clusters": {live.stack: copy.deepcopy(live.cluster)}}


@pytest.fixture(scope="module")
def deployed(tmp_path_factory, plane):
    live = LiveFleet(tmp_path_factory.mktemp("previews"), plane).create_stack()
    entries, keys = fleet_of(live)
    live.declare(*entries.values(), **keys)
    live.plain_up()
    live.commit()
    return live


def edit_settings(live, entries, keys):
    entries["shop"]["components"]["api"] |= {
        "env": {"A_B": "1"},
        "expose": [{"host": "www"}, {"host": "m"}],
        "secrets": [{"name": "key", "generate": ["A", "B"]}],
    }
    entries["shop"]["resources"]["db"] |= {"storage": "5Gi", "version": 18}
    keys["files"] = {f"pins/web/{live.stack}.yaml": "api: {tag: 2.0.0}"}


def rotate(live, entries, keys):
    for resource in entries["shop"]["resources"].values():
        resource["rotation"] = 1


def rewire(live, entries, keys):
    components = entries["shop"]["components"]
    components["audit"] = components.pop("mail")
    entries["shop"]["apis"]["rest"]["consumers"] = ["web"]
    entries["shop"]["resources"]["hot"]["external"] = True
    entries["web"]["components"]["api"] |= {"consumes": ["shop/rest"], "egress": "closed"}


def add_and_remove_systems(live, entries, keys):
    del entries["web"], entries["doomed"]
    entries["new"] = live.with_resource({"type": "broker", "replicas": 3}, "new")


def edit_policy_and_cluster(live, entries, keys):
    keys["policy"] = {
        "registries": ["ghcr.io/acme/"],
        "tiers": {"dev": {"quota": {"pods": 50}}},
        "deletions": [{"system": "shop", "resource": "bus", "expires": "2999-01-01"}],
    }
    keys["clusters"][live.stack] |= {"images": {"docker.io/": "mirror.test/"}, "domain": "other.example.com"}
    entries["web"]["owner"] = "team-new"


def scale_and_add_a_volume(live, entries, keys):
    entries["web"]["components"]["api"]["scale"] = {"min": 2, "max": 4, "on": {"cpu": 70}}
    entries["shop"]["components"]["api"] |= {"volumes": {"files": {"path": "/data", "size": "1Gi"}}, "ports": {"a": 81}}


def add_jobs_and_configs(live, entries, keys):
    entries["shop"]["components"]["api"] |= {
        "migrate": {"command": ["migrate"]},
        "jobs": {"report": {"command": ["report"], "schedule": "@daily"}},
        "configs": {"app": {"path": "/etc/app", "variables": True, "data": {"MODE": "1.10"}}},
    }


def refuse_one_and_change_another(live, entries, keys):
    del entries["shop"]["components"]["api"]["secrets"]
    entries["web"]["components"]["api"]["replicas"] = 2


@pytest.mark.parametrize(
    "edit",
    [
        edit_settings,
        rotate,
        rewire,
        add_and_remove_systems,
        edit_policy_and_cluster,
        scale_and_add_a_volume,
        add_jobs_and_configs,
        refuse_one_and_change_another,
    ],
)
def test_diff_names_the_same_changes_in_the_same_words(deployed, edit):
    entries, keys = fleet_of(deployed)
    edit(deployed, entries, keys)
    deployed.declare(*entries.values(), **keys)
    code = int(edit is refuse_one_and_change_another)
    offline = deployed.moorage("diff", "--format=json", code=code).json
    engine = deployed.moorage("preview", deployed.stack, "--format=json", code=code).json
    assert offline["changes"]
    for review in (offline, engine):
        del review["warnings"]
        for change in review["changes"]:
            change["fields"] = sorted(change["fields"], key=str)
    assert engine == offline


def test_a_live_comment_takes_the_pull_requests_data_but_not_its_code_or_cluster_config(deployed, github, tmp_path):
    entries, keys = fleet_of(deployed)
    entries["web"]["components"]["api"]["replicas"] = 2
    keys["clusters"][deployed.stack]["context"] = "elsewhere"
    deployed.declare(*entries.values(), **keys, files={"__main__.py": "raise SystemExit('their code ran')"})
    deployed.git("switch", "--quiet", "--create", "proposal")
    deployed.commit()
    deployed.git("switch", "--quiet", "main")
    merged = deployed.git("merge-tree", "--write-tree", "HEAD", "proposal")
    deployed.moorage("comment", "--stack", deployed.stack, "--data", merged, env=github.environment(tmp_path))
    (text,) = github.own
    assert text.startswith(f"<!-- moorage:stack:{deployed.stack} -->") and "component api: replicas 1 → 2" in text
    assert f"The change to Pulumi.{deployed.stack}.yaml is not in this preview" in text

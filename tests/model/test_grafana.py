"""What a system gets in Grafana, and what its profile keeps it from."""

import datetime
import json
import subprocess

import pytest

from moorage.core.problems import errors
from moorage.report.attention import store_keys
from moorage.report.compare import compare
from moorage.source.programs import find_program
from moorage_ops.secret_store.entries import needed_entries
from support import fleets, grafana
from support.fleets import SOON, described, objects, refusals, warnings
from support.grafana import DASHBOARD, EVERYTHING, FILES, INSTANCES, PAGER, RULE, clusters, policy, watched
from support.tools import PROMETHEUS, require

HOME = "moorage-dev-grafana"
BOTH = ("dev", "prod")


def judged(*entries, **keys):
    return fleets.judged(*entries, **{"clusters": clusters(), "policy": policy(), "files": FILES} | keys)


def accepted(*entries, **keys):
    verdict = judged(*entries, **keys)
    assert refusals(verdict) == []
    return verdict


def refusal(*entries, **keys):
    (only,) = refusals(judged(*entries, **keys))
    return only


def of_kind(verdict, kind, cluster="dev"):
    return [built for key, built in objects(verdict, cluster).items() if key[0] == kind]


def specs(verdict, kind, cluster="dev"):
    return [built.body["spec"] for built in of_kind(verdict, f"Grafana{kind}", cluster)]


def model(verdict, name):
    return json.loads(fleets.body(verdict, "GrafanaDashboard", name)["spec"]["json"])


def with_file(content):
    raw = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
    return judged(watched(dashboards={"own": "own.json"}), files={"own.json": raw})


def test_a_profile_alone_gives_a_folder_data_sources_and_a_row_for_each_part():
    verdict = accepted(watched() | {"grafana": "standard"})
    (folder,) = specs(verdict, "Folder")
    assert json.loads(folder["permissions"])["items"] == [
        {"role": "Viewer", "permission": 1},
        {"teamId": 7, "permission": 2},
    ]
    assert [one["folderUID"] for one in specs(verdict, "Dashboard")] == [folder["uid"]]
    panels = model(verdict, "overview")["panels"]
    assert [one["title"] for one in panels if one["type"] == "row"] == ["api (component)", "store (database)"]
    assert {one["datasource"]["uid"] for one in panels if "targets" in one} == {specs(verdict, "Datasource")[0]["uid"]}
    corners = [(one["gridPos"]["x"], one["gridPos"]["y"]) for one in panels]
    assert len(set(corners)) == len(corners)


def test_an_empty_access_list_is_written_and_a_missing_one_refused():
    verdict = accepted(watched(), policy=policy(access=[], ownerTeams={}))
    assert json.loads(specs(verdict, "Folder")[0]["permissions"]) == {"items": []}
    assert "'access' is missing" in refusal(watched(), policy=policy(access=None))


def test_the_platforms_credentials_stay_beside_the_instance():
    verdict = accepted(watched())
    metrics, logs = specs(verdict, "Datasource")
    assert {built.body["metadata"]["namespace"] for built in of_kind(verdict, "GrafanaDatasource")} == {HOME}
    assert metrics["datasource"]["secureJsonData"] == {
        "httpHeaderValue1": "shop-dev",
        "httpHeaderValue2": "Bearer ${value}",
    }
    assert [one["valuesFrom"][0]["targetPath"] for one in (metrics, logs)] == [
        "secureJsonData.httpHeaderValue2",
        "secureJsonData.basicAuthPassword",
    ]
    token, key = metrics["valuesFrom"][0]["valueFrom"]["secretKeyRef"], specs(verdict, "")[1]["external"]["apiKey"]
    fetched = [fleets.body(verdict, "ExternalSecret", one["name"], HOME)["spec"]["data"][0] for one in (token, key)]
    assert [one["remoteRef"]["key"] for one in fetched] == ["grafana/mimir", "grafana/cloud"]


def test_each_object_selects_exactly_its_instance():
    verdict = accepted(watched(**EVERYTHING))
    instances = [one for name in BOTH for one in of_kind(verdict, "Grafana", name)]
    for kind in ("Folder", "Datasource", "Dashboard", "AlertRuleGroup", "ContactPoint", "MuteTiming"):
        built = of_kind(verdict, f"Grafana{kind}")[0].body
        wanted = built["spec"]["instanceSelector"]["matchLabels"].items()
        chosen = [one.body["metadata"] for one in instances if wanted <= one.body["metadata"]["labels"].items()]
        assert [(one["namespace"], one["name"]) for one in chosen] == [(HOME, "main")]
        assert built["spec"].get("allowCrossNamespaceImport", False) == (built["metadata"]["namespace"] != HOME)


def test_no_two_environments_share_a_uid_or_a_name_in_one_grafana():
    long = "a" * 40
    entries = [watched(name, ("dev", "staging", "prod"), **EVERYTHING, profile="hosted") for name in (long, f"{long}b")]
    moved = watched(long, {"dev": {"cluster": "prod"}}, **EVERYTHING, profile="hosted")
    bodies = [
        built.body
        for verdict, stacks in ((accepted(*entries), BOTH), (accepted(moved), ["prod"]))
        for stack in stacks
        for built in objects(verdict, stack).values()
        if built.kind.startswith("Grafana")
    ]
    held = [(one["kind"], own) for one in bodies for own in (one["spec"], one["spec"].get("datasource", {}))]
    held += [(key, own) for one in bodies for key in ("rules", "receivers") for own in one["spec"].get(key, [])]
    uids = [own["uid"] for _, own in held if "uid" in own]
    names = [(kind, own["name"]) for kind, own in held if "name" in own]
    assert len(set(uids)) == len(uids) > 50 and max(map(len, uids)) <= 40
    assert len(set(names)) == len(names) > 20


def test_a_dev_cluster_may_lack_the_instance_while_another_environment_has_it():
    lacking = clusters(grafana={})
    verdict = accepted(watched(environments=BOTH), clusters=clusters() | {"dev": lacking["dev"]})
    assert [len(specs(verdict, "Folder", name)) for name in BOTH] == [0, 1]
    assert "in Pulumi.dev.yaml" in refusal(watched(), clusters=lacking)
    assert "in Pulumi.prod.yaml" in refusal(watched(environments=BOTH), clusters=clusters() | {"prod": lacking["prod"]})
    only_dev = watched(environments=BOTH, serviceAccounts={"ci": {"expires": SOON, "environments": ["dev"]}})
    assert "none of these" in refusal(only_dev, clusters=clusters() | {"dev": lacking["dev"]})


def account(**keys):
    return {"serviceAccounts": {"ci": {"expires": SOON} | keys}}


def rule(**keys):
    return EVERYTHING | {"alertRules": [RULE | {"contactPoint": "pager"} | keys]}


def contact(**keys):
    return {"contactPoints": {"chat": {"type": "slack"} | keys}}


def muted(**keys):
    return {"muteTimings": {"quiet": keys}}


REQUESTS = [
    ({"profile": "standrd"}, {"profile": "other"}, "did you mean 'standard'"),
    ({"instance": "cloud"}, {"profile": "hosted"}, "the profile's to choose"),
    ({"notificationPolicy": {"receiver": "x"}}, rule(), "whole organisation's"),
    (account(role="Editor"), account(role="Viewer"), "highest role is Viewer"),
    (account(expires="2027-03-26"), account(expires="2027-03-25"), "last 90 days"),
    ({"serviceAccounts": {"ci": {}}}, account(), "'expires' is missing"),
    (account(environments=["prd"]), account(environments=["dev"]), "unknown environment"),
    (rule(contactPoint="blog"), rule(contactPoint="mail"), "no contact point 'blog'"),
    ({"alertRules": [RULE]}, {"alertRules": [RULE], "contactPoints": PAGER}, "needs a contact point"),
    (rule(muteTimings=["day"]), rule(muteTimings=["night"]), "unknown mute timing"),
    (rule(dataSource="logs"), rule(dataSource="metrics"), "Prometheus data sources"),
    (rule(query='up{namespace="blog-dev"}'), rule(query="up"), "only its own namespace"),
    ({"alertRules": [RULE, RULE], "contactPoints": PAGER}, rule(), "another rule has this name"),
    (contact(), contact(credential={"secret": "hook"}), "needs `credential`"),
    (contact(credential={"path": "blog-dev-x"}), contact(credential={"path": "shop-dev-x"}), "not this system's"),
    (contact(credential={"path": "shop-dev-x", "secret": "x"}), contact(credential={"secret": "x"}), "one source"),
    (contact(type="email", to=["a@b.c"], channel="x"), contact(type="email", to=["a@b.c"]), "no use for channel"),
    (muted(times=["22:00-06:00"]), muted(times=["22:00-24:00"]), "split it at midnight"),
    (muted(timeZone="UTC"), muted(weekdays=["monday"]), "mute for ever"),
    (muted(months=[1], timeZone="Oslo"), muted(months=[1], timeZone="Europe/Oslo"), "not a time zone"),
    ({"dashboards": {"a": "a.json"}}, EVERYTHING, "no file 'a.json'"),
    ({"dashboards": {"a": "../a.json"}}, EVERYTHING, "outside the repository"),
    ({"dashboards": {"overview": "dashboards/orders.json"}}, EVERYTHING, "generated dashboard's name"),
    ({"dashboards": dict.fromkeys("ab", "dashboards/orders.json")}, EVERYTHING, "each would delete the other"),
]


@pytest.mark.parametrize(("bad", "good", "message"), REQUESTS, ids=[case[2] for case in REQUESTS])
def test_a_request_is_refused_and_holds_only_its_system(bad, good, message):
    accepted(watched(**good))
    verdict = judged(watched(**bad), watched("blog"))
    (only,) = refusals(verdict)
    assert message in only and list(verdict.plan) == ["blog"]


@pytest.mark.parametrize(
    ("strict", "lax", "message"),
    [
        ({"owners": ["team-blog"]}, {"owners": ["team-shop"]}, "may not select"),
        ({"owners": None}, {}, "there is no value"),
        ({"maxRole": None}, {"maxRole": "Admin"}, "allows no service account"),
        ({"limits": {"contactPoints": 1}}, {"limits": {"contactPoints": 2}}, "the profile allows 1"),
        ({"contactTypes": ["email"]}, {"contactTypes": ["email", "pagerduty"]}, "the profile allows email"),
    ],
)
def test_the_profile_bounds_a_request(strict, lax, message):
    accepted(watched(**EVERYTHING), policy=policy(**lax))
    assert message in refusal(watched(**EVERYTHING), policy=policy(**strict))


def test_a_credential_written_in_place_is_refused_and_not_repeated():
    for keys in ({"credential": "https://hooks.example.com/T0P"}, {"url": "https://hooks.example.com/T0P"}):
        found = refusals(judged(watched(**contact(**keys))))
        assert any("{secret: NAME}" in one for one in found) and "T0P" not in str(found)


def test_a_contact_point_cannot_send_the_pull_secret():
    pulling = clusters(imagePullSecrets=["pull"])
    accepted(watched(**contact(credential={"secret": "hook"})), clusters=pulling)
    assert "pull secret" in refusal(watched(**contact(credential={"secret": "pull"})), clusters=pulling)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"operators": fleets.OPERATORS}, "grafana-operator: install"),
        ({"secretStore": None}, "needs secretStore"),
        ({"grafana": {"main": INSTANCES["cloud"] | {"storage": "1Gi"}}}, "keep only external"),
        ({"grafana": {"main": {"config": {"security": {"admin_password": "x"}}}}}, "GF_SECURITY_ADMIN_PASSWORD"),
    ],
)
def test_a_cluster_that_cannot_have_its_instances_stops_the_run(keys, message):
    assert message in judged(watched(), clusters=clusters(**keys)).fatal[0].message


def test_manifests_are_no_way_round_a_profile():
    kinds = {"manifestKinds": ["grafana.integreatly.org/GrafanaNotificationPolicy"]}
    assert "get round its Grafana profile" in refusal(watched(), policy=policy() | kinds)
    accepted(fleets.system(), policy=kinds, clusters=fleets.CLUSTERS)


def test_no_system_takes_grafanas_namespace():
    entry = fleets.system("moorage-dev", environments={"grafana": {"cluster": "dev"}})
    assert "reserved for Grafana" in refusal(entry)
    accepted(entry, clusters=fleets.CLUSTERS)


def test_a_file_cannot_choose_its_uid_and_reads_its_own_environment():
    verdict = accepted(watched(**EVERYTHING))
    own, spec = model(verdict, "orders"), fleets.body(verdict, "GrafanaDashboard", "orders")["spec"]
    assert own["uid"] == spec["uid"] != DASHBOARD["uid"] and "id" not in own
    assert own["title"] == "Orders (shop-dev)" and own["templating"]["list"][0]["query"] == "shop-dev"
    assert own["panels"][0]["datasource"]["uid"] == specs(verdict, "Datasource")[0]["uid"]
    assert not spec.keys() & {"datasources", "envs", "envFrom"}


@pytest.mark.parametrize("written", ["logs", {"uid": "logs"}, {"type": "loki", "uid": "P8E8"}, {"uid": "${DS_L}"}])
def test_a_files_data_source_becomes_the_profiles(written):
    inputs = [{"name": "DS_L", "type": "datasource", "pluginId": "loki"}]
    panels = [{"type": "logs", "datasource": one} for one in (written, {"uid": "$chosen"})]
    verdict = with_file({"title": "T", "__inputs": inputs, "panels": panels})
    uids = [one["datasource"]["uid"] for one in model(verdict, "own")["panels"]]
    assert uids == [specs(verdict, "Datasource")[1]["uid"], "$chosen"]


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (b'{\n"title": "T",\n"panels": [}', 3, "not JSON"),
        (b"\xff", 1, "UTF-8"),
        (b"[" * 100_000, 1, "plain JSON"),
        (b'{"title": "T", "panels": [], "x": NaN}', 1, "plain JSON"),
        ({"dashboard": DASHBOARD}, 6, "list of panels"),
        ({"panels": []}, 1, "needs a title"),
        (DASHBOARD | {"description": "x" * 2**18}, 1, "256 KiB"),
        ({"title": "T", "panels": [], "templating": []}, 4, "no list of variables"),
        ({"title": "T", "panels": [], "__inputs": [{"type": "constant"}]}, 4, "make it a variable"),
        ({"title": "T", "panels": [{"type": "stat", "datasource": "payroll"}]}, 6, "no data source 'payroll'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_reported_at_its_line(content, line, message):
    (problem,) = errors(with_file(content).problems)
    assert (problem.file, problem.line, problem.system) == ("own.json", line, "shop") and message in problem.message


def test_a_rule_has_its_own_route_and_its_summary_stays_text():
    verdict = accepted(watched(**rule(summary='{{ $value }} {{ query "up" }}', muteTimings=["night"])))
    (own,) = specs(verdict, "AlertRuleGroup")[0]["rules"]
    assert own["notificationSettings"] == {
        "receiver": specs(verdict, "ContactPoint")[0]["name"],
        "mute_time_intervals": [specs(verdict, "MuteTiming")[0]["name"]],
    }
    assert own["annotations"]["summary"] == '{{ $values.A.Value }} {{ "{" }}{ query "up" }}'
    assert 'orders_total{namespace="shop-dev"}' in own["data"][0]["model"]["expr"]


def test_a_rule_and_its_contact_point_can_be_for_one_environment():
    there = {"environments": ["prod"]}
    points = {"contactPoints": {"pager": PAGER["pager"] | there}}
    verdict = accepted(watched(environments=BOTH, alertRules=[RULE | there], **points))
    assert [len(specs(verdict, kind, name)) for name in BOTH for kind in ("AlertRuleGroup", "ContactPoint")] == [
        *(0, 0),
        *(1, 1),
    ]
    assert "in dev, it needs" in refusal(watched(environments=BOTH, alertRules=[RULE], **points))


def test_a_token_reaches_only_its_own_namespace():
    verdict = accepted(watched(**account()), watched("blog", **account()))
    fetch = fleets.body(verdict, "ExternalSecret", "grafana-ci")["spec"]
    (token,) = next(one for one in specs(verdict, "ServiceAccount") if one["name"].startswith("shop"))["tokens"]
    store = fetch["secretStoreRef"]["name"]
    assert token["expires"].startswith(SOON) and fetch["data"][0]["remoteRef"]["key"] == token["secretName"]
    assert fleets.body(verdict, "ClusterSecretStore", store, "")["spec"]["conditions"] == [{"namespaces": ["shop-dev"]}]
    assert fleets.body(verdict, "Role", store, HOME)["rules"][0]["resourceNames"] == [token["secretName"]]
    assert needed_entries(verdict, None, "dev", (), []) == []


def test_an_expired_token_warns_and_changes_nothing():
    now, later = (accepted(watched(**account()), today=datetime.date(*day)) for day in ((2026, 12, 31), (2027, 1, 1)))
    assert ["token expired" in str(warnings(one)) for one in (now, later)] == [False, True]
    assert compare(now, later) == []


def test_a_profile_may_change_but_its_instance_may_not():
    before = accepted(watched())
    assert "replace those of standard" in str(warnings(accepted(watched(profile="other"), after=before)))
    assert "cannot move to cloud" in refusal(watched(profile="hosted"), after=before)
    assert "cannot move to cloud" in refusal(watched(), policy=policy(instance="cloud"), after=before)


@pytest.mark.parametrize(("keys", "words"), [({}, "its folder stays"), ({"expires": SOON}, "with its folder")])
def test_a_folder_outlives_all_but_a_short_lived_environment(keys, words):
    entry = watched(environments={"dev": keys})
    before = accepted(entry)
    (folder,) = of_kind(before, "GrafanaFolder")
    assert folder.retained == (not keys) and folder.body["metadata"]["namespace"] == HOME
    del entry["grafana"]
    assert words in described(compare(before, accepted(entry, after=before)))


def test_an_instance_keeps_its_volume():
    built = objects(accepted(watched()))
    kept = [built["Namespace", "", HOME], built["PersistentVolumeClaim", HOME, "main-data"]]
    assert all(one.retained and "moorage.dev/protected" in one.body["metadata"]["labels"] for one in kept)
    assert built["Grafana", HOME, "main"].retained and "main-data" in str(built["Grafana", HOME, "main"].body)


def test_a_review_shows_an_edited_file_and_asks_only_for_entries_that_people_fill():
    before = accepted(watched(**EVERYTHING))
    edited = {"dashboards/orders.json": json.dumps(DASHBOARD | {"refresh": "1m"}).encode()}
    assert described(compare(before, accepted(watched(**EVERYTHING), files=edited))) == "dashboards changed"
    assert [line.split()[0] for line in store_keys(compare(accepted(watched()), before))] == ["shop-dev-pager"]


def test_promtool_accepts_every_query(tmp_path):
    require(PROMETHEUS)
    resources = {name: {"type": name} for name in ("database", "cache")} | {"bus": {"type": "broker"}}
    api = fleets.service(
        uses=["database", "cache"], provides=["events"], volumes={"files": {"path": "/files", "size": "1Gi"}}
    )
    own = {"profile": "standard"} | rule(query='up{job="a\\"}b"} == 0')
    entry = fleets.system("shop", {"api": api}, resources=resources, apis={"events": {"type": "events"}}, grafana=own)
    verdict = accepted(entry, policy={"grafanaProfiles": {"standard": grafana.PROFILE}})
    panels = [panel for name in ("overview", "orders") for panel in model(verdict, name)["panels"]]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", [])]
    queries += [one["data"][0]["model"]["expr"] for one in specs(verdict, "AlertRuleGroup")[0]["rules"]]
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "all", "rules": rules}]}))
    ran = subprocess.run(
        [find_program("promtool"), "check", "rules", tmp_path / "rules.yaml"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert len(queries) > 10 and ran.returncode == 0, ran.stderr

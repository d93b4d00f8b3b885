"""Telemetry, scraping, objectives, probes and routing."""

import json
import re

import pytest

from moorage.core.promql import checked_query, confined
from support.fleets import CLUSTERS as PLAIN
from support.fleets import OPERATORS, accepted, body, cluster, container, objects, refusal, service, system, warnings
from support.kubernetes import Network, container_variables
from support.watched import CLUSTERS, POLICY, RULE, SMTP, WATCHED, watched_shop

LGTM = {"ui": "lgtm"}
NO_SLOTH = {"dev": cluster(operators=OPERATORS | {"prometheus-operator": "provided"})}


def shop(observability=None, stage="dev", own=None, **keys):
    environment = {**(own or {}), **({} if observability is None else {"observability": observability})}
    return system(components={"api": service(**keys)}, environments={stage: environment})


def kinds(verdict, stack="dev"):
    return {kind for kind, _, _ in objects(verdict, stack)}


def collector_config(verdict):
    return json.loads(body(verdict, "ConfigMap", "otel")["data"]["config.yaml"])


def test_every_component_is_led_to_the_collector_under_its_own_name():
    given = container_variables(container(body(accepted(shop(LGTM)), "Deployment", "api")), None, "api-1")
    assert given["OTEL_EXPORTER_OTLP_ENDPOINT"] == "http://otel.shop-dev.svc:4318"
    attributes = dict(pair.split("=") for pair in given["OTEL_RESOURCE_ATTRIBUTES"].split(","))
    assert (given["OTEL_SERVICE_NAME"], attributes["k8s.pod.name"]) == ("api", "api-1")
    assert "OTEL" not in json.dumps(body(accepted(shop()), "Deployment", "api"))


def test_a_component_that_sends_elsewhere_keeps_its_own_protocol():
    verdict = accepted(shop(LGTM, env={"OTEL_EXPORTER_OTLP_ENDPOINT": "http://apm:4317"}))
    given = container_variables(container(body(verdict, "Deployment", "api")), None)
    assert {name: value for name, value in given.items() if "EXPORTER" in name} == {
        "OTEL_EXPORTER_OTLP_ENDPOINT": "http://apm:4317"
    }


@pytest.mark.parametrize(
    ("observability", "clusters", "metrics", "traces"),
    [
        (LGTM, PLAIN, ["otlp_http/lgtm"], ["otlp_http/lgtm"]),
        ({"exportTo": "https://otlp.example.com"}, CLUSTERS, ["otlp_http/export", "prometheus"], ["otlp_http/export"]),
        ({}, CLUSTERS, ["prometheus"], None),
        ({"ui": "none"}, PLAIN, ["debug"], ["debug"]),
    ],
)
def test_the_collector_sends_each_signal_only_where_it_is_read(observability, clusters, metrics, traces):
    verdict = accepted(shop(observability), clusters=clusters)
    pipelines = collector_config(verdict)["service"]["pipelines"]
    assert (pipelines["metrics"]["exporters"], pipelines.get("traces", {}).get("exporters")) == (metrics, traces)
    assert ("OTEL_TRACES_EXPORTER" in json.dumps(body(verdict, "Deployment", "api"))) == (traces is None)
    assert ("only to the collector's log" in str(warnings(verdict))) == (metrics == ["debug"])


def test_with_no_prometheus_the_collector_scrapes_and_no_monitor_is_rendered():
    verdict = accepted(shop(LGTM, metrics="/m/${env:HEADERS}"))
    (job,) = collector_config(verdict)["receivers"]["prometheus"]["config"]["scrape_configs"]
    assert job["metrics_path"] == "/m/$${env:HEADERS}"
    headless = body(verdict, "Service", job["dns_sd_configs"][0]["names"][0].partition(".")[0])["spec"]
    assert headless["clusterIP"] == "None" and headless["selector"]["moorage.dev/component"] == "api"
    assert not kinds(verdict) & {"PodMonitor", "PrometheusRule", "AlertmanagerConfig"}


@pytest.mark.parametrize(
    ("entry", "lacking", "message"),
    [
        (shop(metrics="/metrics"), PLAIN, "nothing would read this in dev"),
        (shop(LGTM, slos={"availability": 99.9}), PLAIN, "needs the operators prometheus-operator and sloth"),
        (shop(LGTM, slos={"availability": 99.9}), NO_SLOTH, "needs the operators prometheus-operator and sloth"),
        (shop(LGTM | {"rules": [RULE]}), PLAIN, "needs the operator prometheus-operator"),
        (shop(expose=True, uptime=True), NO_SLOTH, "needs monitoring.blackbox"),
    ],
)
def test_what_nothing_would_read_is_refused(entry, lacking, message):
    assert message in refusal(entry, clusters=lacking)
    accepted(entry, clusters=CLUSTERS)


def test_a_components_key_passes_over_a_dev_cluster_but_not_an_upper_one_or_an_instance():
    keys = {"metrics": "/metrics", "slos": {"availability": 99.9}}
    watched = PLAIN | {"prod": cluster("upper", ["prod"], **WATCHED)}

    def staged(api):
        return system(components={"api": api}, environments=("dev", "prod"))

    verdict = accepted(staged(service(**keys)), clusters=watched)
    assert "PrometheusServiceLevel" in kinds(verdict, "prod") - kinds(verdict, "dev")
    assert "in prod" in refusal(staged(service(metrics="/metrics")), clusters=PLAIN | CLUSTERS)
    on_instances = service(instances={"dev": {"metrics": "/metrics"}, "prod": keys})
    assert "in dev" in refusal(staged(on_instances), clusters=watched)


def rule(query):
    return shop({"rules": [RULE | {"query": query}]})


def slo(name="own", **keys):
    return shop({}, slos={name: {"objective": 99, **keys}})


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (shop(LGTM, own={"policy": "enforce"}), "lgtm runs as root"),
        (shop({"headersSecret": "otlp"}), "add exportTo"),
        (shop({"exportTo": "https://x/${env:HOME}"}), "is not an OTLP endpoint"),
        (
            shop({"exportTo": "https://x", "headersSecret": {"name": "a", "path": "bank-dev-otlp"}}),
            "observability.headersSecret.path: the store entry 'bank-dev-otlp' is not this system's",
        ),
        (shop(type="worker", metrics="/metrics"), "a worker has no port to scrape"),
        (rule("sum(rate(x[5m])"), "not valid PromQL"),
        (rule('up{namespace="bank-dev"}'), "reads only its own namespace"),
        (rule('up{job="a" or job="b"}'), "reads only its own namespace"),
        (rule("x[5m]"), "gives no number for one moment"),
        (slo(objective=100), "below 100"),
        (slo("latency"), "add within"),
        (slo(within="300ms"), "is not a bound of the usual histogram"),
        (slo(errors="sum(rate(a[5m]))", total="sum(rate(b[{{.window}}]))"), "write {{.window}} for the span"),
        (slo(errors="rate(a[{{.window}}])"), "write both"),
        (slo(errors='rate(a{b="{{.x}}"}[{{.window}}])', total="rate(b[{{.window}}])"), "Sloth would fill in"),
        (slo(errors="rate(a[5m]) # {{.window}}", total="rate(b[{{.window}}])"), "several spans of time"),
        (slo("a", within="1s"), "two characters or more"),
        (shop(slos={"availability": 99.9}), "no request is measured"),
        (shop({}, type="worker", slos={"availability": 99.9}), "a worker answers no requests"),
        (shop(uptime=True), "no open route to probe"),
        (shop(expose=True, uptime={"interval": "10m"}), "from 10s to 4m"),
    ],
)
def test_what_could_not_work_is_refused(entry, message):
    assert message in refusal(entry, clusters=CLUSTERS)
    accepted(watched_shop(), clusters=CLUSTERS, policy=POLICY)


def test_lgtm_stays_off_upper_clusters():
    assert "use exportTo" in refusal(shop(LGTM, "prod"))
    accepted(shop({"exportTo": "https://otlp.example.com"}, "prod"))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("up == 0", "up{N} == 0"),
        ('a{b="#" # it\'s `\n} or sum # c\n(c{ # `\n})', 'a{N,b="#"} or sum \n(c{N})'),
        (
            'sum by (job, le) (rate(a:b{c="}x{"}[5m] offset 1h))',
            'sum by (job, le) (rate(a:b{N,c="}x{"}[5m] offset 1h))',
        ),
        (
            "a / on (x) group_left (y) b > bool 1e3 or -Inf * c",
            "a{N} / on (x) group_left (y) b{N} > bool 1e3 or -Inf * c{N}",
        ),
        ('absent({__name__="a"}) unless order_total # not_this', 'absent( {N,__name__="a"}) unless order_total{N}'),
        ('label_replace(a, "b", "c", "d", `e\\.f`)', 'label_replace(a{N}, "b", "c", "d", `e\\.f`)'),
        ("max_over_time(sum(a) without (b)[1h:5m])", "max_over_time(sum(a{N}) without (b)[1h:5m])"),
    ],
)
def test_every_selector_of_a_teams_query_is_kept_to_its_namespace(query, expected):
    assert confined(checked_query(query), "shop-dev") == expected.replace("{N", '{namespace="shop-dev"')


def test_probes_stay_within_the_budget_and_those_that_were_asked_for_come_first():
    def entry(**web):
        return system(components={"api": service(expose=True), "web": service(expose={"path": "/shop"}, **web)})

    def probed(verdict):
        probes = (built.body["spec"] for (kind, _, _), built in objects(verdict).items() if kind == "Probe")
        return sorted(url for spec in probes for url in spec["targets"]["staticConfig"]["static"])

    api, web = "https://api-shop-dev.dev.example.com/", "https://web-shop-dev.dev.example.com/shop"
    keys = {"clusters": CLUSTERS, "policy": {"uptimeProbesPerMinute": 2}}
    assert probed(accepted(entry(), **keys)) == [api, web]
    assert probed(accepted(entry(uptime=False), **keys)) == [api]
    crowded = accepted(entry(uptime={"interval": "30s"}), **keys)
    assert probed(crowded) == [web] and "does not fit in the 2 a minute" in str(warnings(crowded))
    assert "does not fit" in refusal(entry(uptime={"interval": "20s"}), **keys)


def routing(verdict):
    return {built.name: built.body["spec"] for built in objects(verdict).values() if built.kind == "AlertmanagerConfig"}


def mailing(**keys):
    """Its owner has an email receiver, and then a pager."""
    receivers = [{"type": "email", "to": "shop@example.com"}, {"type": "pagerduty", "path": "alerts/pager"}]
    return {"clusters": {"dev": NO_SLOTH["dev"] | keys}, "policy": {"receivers": {"team-shop": receivers}}}


def chart_with(**settings):
    return {
        "operators": OPERATORS | {"prometheus-operator": "install"},
        "charts": {"prometheus-operator": {"values": {"alertmanager": {"config": {"global": settings}}}}},
    }


@pytest.mark.parametrize("keys", [{}, chart_with(smtp_smarthost="smtp:25")], ids=["no server", "no sender"])
def test_email_with_no_mail_server_is_left_out_and_moves_no_other_receivers_secret(keys):
    verdict = accepted(shop(), **mailing(**keys))
    (pager,) = routing(verdict)["moorage.alerts"]["receivers"]
    assert pager["pagerdutyConfigs"][0]["routingKey"]["name"] == "moorage.alerts.1" and len(routing(verdict)) == 1
    assert "in Pulumi.dev.yaml, set monitoring.smtp" in str(warnings(verdict))


@pytest.mark.parametrize(
    "keys", [{"monitoring": {"smtp": "global"}}, chart_with(smtp_smarthost="smtp:25", smtp_from="a@example.com")]
)
def test_email_may_use_alertmanagers_own_mail_server(keys):
    verdict = accepted(shop(), **mailing(**keys))
    (email,) = routing(verdict)["moorage.alerts"]["receivers"]
    assert email["emailConfigs"] == [{"sendResolved": True, "to": "shop@example.com"}] and warnings(verdict) == []


def test_email_names_the_clusters_mail_server_and_logs_in_from_the_store():
    verdict = accepted(shop(), **mailing(monitoring={"smtp": SMTP | {"requireTls": False}}))
    (email,) = routing(verdict)["moorage.alerts"]["receivers"][0]["emailConfigs"]
    assert (email["smarthost"], email["from"], email["authUsername"]) == (SMTP["host"], SMTP["from"], "alerts")
    (fetched,) = body(verdict, "ExternalSecret", email["authPassword"]["name"])["spec"]["data"]
    assert fetched["remoteRef"]["key"] == "alerts/smtp" and email["requireTLS"] is False


@pytest.mark.parametrize(
    ("smtp", "message"),
    [
        ("smtp.example.com", "write it as host:port, or global"),
        ("smtp.example.com:25", "mail needs a sender"),
        ({"host": "global", "from": "a@example.com"}, "remove the other keys"),
        ({"host": "smtp:25", "from": "a@example.com", "username": "a"}, "both username and path"),
    ],
)
def test_a_mail_server_that_could_not_work_is_refused(smtp, message):
    assert message in refusal(shop(), **mailing(monitoring={"smtp": smtp}))


def test_a_receivers_secret_is_trimmed_and_never_empty_as_either_would_fail_every_teams_config():
    target = body(accepted(shop(), **mailing()), "ExternalSecret", "moorage.alerts.1")["spec"]["target"]
    assert re.search(r"with trim \.value .* else .* fail ", target["template"]["data"]["value"])


def test_alerts_go_to_the_owners_receivers_whose_secrets_come_from_the_store():
    verdict = accepted(watched_shop(), clusters=CLUSTERS, policy=POLICY)
    configs = routing(verdict)
    assert list(configs) == ["moorage.alerts", *(f"moorage.alerts.{number}" for number in range(1, 5))]
    # Alone in its object, so that a missing entry turns off no other.
    assert all([one["name"] for one in spec["receivers"]] == [spec["route"]["receiver"]] for spec in configs.values())
    slack, pager, *_ = configs.values()
    ours = {"name": "system", "matchType": "=", "value": "shop"}
    assert slack["route"]["matchers"] == [ours]
    assert pager["route"]["matchers"] == [ours, {"name": "severity", "matchType": "=~", "value": "critical"}]
    secret = slack["receivers"][0]["slackConfigs"][0]["apiURL"]
    (fetched,) = body(verdict, "ExternalSecret", secret["name"])["spec"]["data"]
    assert (fetched["secretKey"], fetched["remoteRef"]["key"]) == (secret["key"], "alerts/slack")
    assert "reach nobody" not in str(warnings(verdict))
    assert "add receivers.team-shop to policy.yaml" in str(warnings(accepted(watched_shop(), clusters=CLUSTERS)))


def test_two_systems_of_one_owner_share_its_receiver_through_their_own_stores():
    backed = {"dev": CLUSTERS["dev"] | {"secretStore": None, "secretBackend": "kubernetes"}}
    entries = (shop(), system("bank", owner="team-shop"))
    verdict = accepted(*entries, clusters=backed, policy=POLICY)
    accepted(*entries, clusters=backed, policy=POLICY, after=verdict)
    for name in ("shop", "bank"):
        (allowed,) = body(verdict, "Role", f"moorage.{name}.dev", "moorage-dev-secrets")["rules"]
        assert "alerts.slack" in allowed["resourceNames"]


def test_a_provided_prometheus_gets_the_labels_that_it_selects_by():
    labelled = {"dev": CLUSTERS["dev"] | {"monitoring": {"labels": {"release": "kps"}}}}
    found = objects(accepted(watched_shop(), clusters=labelled, policy=POLICY)).values()
    read = [built for built in found if built.body["apiVersion"].startswith(("monitoring.", "sloth."))]
    assert len(read) > 8 and all(built.body["metadata"]["labels"]["release"] == "kps" for built in read)


def test_the_network_admits_the_scrapers_on_the_metrics_port_and_nobody_else():
    entry = watched_shop()
    entry["environments"]["dev"]["egress"] = "closed"
    verdict = accepted(entry, system("bank"), clusters=CLUSTERS, policy=POLICY)
    network = Network([built.body for built in objects(verdict).values()])
    mailer, collector, ui = (network.pods["shop-dev", name] for name in ("mailer", "otel", "otel-lgtm"))
    labels = {"app.kubernetes.io/name": "prometheus"}
    prometheus, impostor = ("monitoring", labels), ("bank-dev", labels)
    database = ("shop-dev", network.pods["shop-dev", "shop-db"][1] | {"cnpg.io/podRole": "instance"})
    for target, port in ((mailer, 9090), (collector, 8889), (database, 9187)):
        assert network.connects(prometheus, target, port) and not network.connects(impostor, target, port)
    assert not network.connects(prometheus, database, 5432)
    assert network.connects(collector, mailer, 9090) and not network.connects(collector, mailer, 8080)
    assert network.connects(mailer, collector, 4318) and not network.connects(impostor, collector, 4318)
    assert network.connects(collector, ui, 4318) and not network.connects(mailer, ui, 3000)


def test_pushed_metrics_keep_their_labels_but_cannot_speak_for_another_namespace():
    verdict = accepted(shop({}, metrics="/metrics"), clusters=CLUSTERS)
    (relayed,), (direct,) = (
        body(verdict, "PodMonitor", name)["spec"]["podMetricsEndpoints"] for name in ("relay.otel", "component.api")
    )
    assert relayed["honorLabels"] and "honorLabels" not in direct
    assert relayed["metricRelabelings"] == [
        {"action": "replace", "targetLabel": "namespace", "replacement": "shop-dev"}
    ]


def test_a_long_selector_with_no_closing_brace_is_refused_and_does_not_hang():
    query = "a{" + ",".join(f'b{index}="c"' for index in range(60))
    with pytest.raises(ValueError, match="not valid PromQL"):
        checked_query(query)
    checked_query(query + "}")


def test_a_function_that_selects_series_by_itself_is_refused():
    with pytest.raises(ValueError, match="any namespace"):
        checked_query("info(a)")
    checked_query("info > 0")


@pytest.mark.parametrize(("pod", "scraped"), [("10.0.0.7", "10.0.0.7:9090"), ("fd00::7", "[fd00::7]:9090")])
def test_a_pod_that_declares_no_port_is_scraped_on_the_one_that_was_written(pod, scraped):
    verdict = accepted(shop(type="worker", metrics={"port": 9090}), clusters=CLUSTERS)
    (endpoint,) = body(verdict, "PodMonitor", "component.api")["spec"]["podMetricsEndpoints"]
    labels = {"__address__": pod, "__meta_kubernetes_pod_ip": pod}
    for rule in endpoint["relabelings"]:
        if "sourceLabels" in rule and (match := re.fullmatch(rule["regex"], labels[rule["sourceLabels"][0]])):
            labels[rule["targetLabel"]] = rule["replacement"].replace("$1", match[1])
    assert labels["__address__"] == scraped


def test_sloths_arrival_on_a_dev_cluster_does_not_hold_a_system_that_measures_only_elsewhere():
    clusters = CLUSTERS | {"prod": cluster("upper", ["prod"], **WATCHED)}

    def measured_in(stage):
        environments = {"dev": {}, "prod": {}} | {stage: {"observability": {}}}
        return system(components={"api": service(slos={"availability": 99.9})}, environments=environments)

    verdict = accepted(measured_in("prod"), clusters=clusters)
    assert "no request is measured in dev" in str(warnings(verdict))
    assert "PrometheusServiceLevel" not in kinds(verdict)
    assert "no request is measured in prod" in refusal(measured_in("dev"), clusters=clusters)


def test_monitoring_takes_no_name_that_a_teams_own_object_is_likely_to_have():
    verdict = accepted(watched_shop(), clusters=CLUSTERS, policy=POLICY)
    taken = [key for key, built in objects(verdict).items() if "monitoring.coreos.com" in built.body["apiVersion"]]
    assert "Probe" in {kind for kind, _, _ in taken}
    assert [name for _, _, name in taken if "." not in name] == []

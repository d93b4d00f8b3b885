"""What an accepted entry becomes."""

import pytest

from moorage.config.releases import releases
from support.fleets import (
    accepted,
    body,
    cluster,
    container,
    objects,
    service,
    system,
    variables,
    warnings,
    with_resource,
)

DATABASE, CACHE, BROKER = {"type": "database"}, {"type": "cache"}, {"type": "broker"}


def kinds_in(verdict, namespace="shop-dev", stack="dev"):
    return sorted(f"{kind}/{name}" for kind, inside, name in objects(verdict, stack) if inside == namespace)


def test_a_workload_is_hardened_and_listens_on_80_first():
    verdict = accepted(system(components={"api": service(port=3000)}))
    deployment = body(verdict, "Deployment", "api")
    pod, api = deployment["spec"]["template"]["spec"], container(deployment)
    assert pod["securityContext"]["runAsNonRoot"] and pod["securityContext"]["fsGroup"] == 65532
    assert (pod["automountServiceAccountToken"], pod["enableServiceLinks"]) == (False, False)
    assert api["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert api["volumeMounts"] == [{"name": "tmp", "mountPath": "/tmp"}]
    assert api["readinessProbe"] == {"tcpSocket": {"port": 3000}}
    assert api["lifecycle"] == {"preStop": {"sleep": {"seconds": 5}}}
    assert [(port["port"], port["targetPort"]) for port in body(verdict, "Service", "api")["spec"]["ports"]] == [
        (80, 3000),
        (3000, 3000),
    ]


def test_selectors_never_change():
    verdict = accepted(
        system(
            components={"api": service(uses=["c"], provides=["e"])},
            apis={"e": {"type": "events"}},
            resources={"c": CACHE, "b": BROKER},
        )
    )
    selectors = {
        name: built.body["spec"]["selector"]
        for (kind, _, name), built in objects(verdict).items()
        if kind in ("Deployment", "StatefulSet")
    }
    assert selectors == {
        "api": {"matchLabels": {"moorage.dev/component": "api", "moorage.dev/role": "main"}},
        "shop-b": {"matchLabels": {"moorage.dev/resource": "b"}},
        "shop-c": {"matchLabels": {"moorage.dev/resource": "c"}},
    }


def test_a_worker_has_no_port_service_or_probe():
    verdict = accepted(system(components={"api": service(type="worker", command=["run"])}))
    assert "Service/api" not in kinds_in(verdict)
    assert not {"ports", "env", "livenessProbe"} & container(body(verdict, "Deployment", "api")).keys()


def test_the_image_defaults_to_the_repository_and_takes_its_pin():
    entry = system(components={"api": {"type": "service", "repo": "Acme/Shop-API"}})
    digest = "sha256:" + "a" * 64
    verdict = accepted(entry, files={"pins/shop/dev.yaml": {"api": {"tag": "2.0", "digest": digest}}})
    assert container(body(verdict, "Deployment", "api"))["image"] == f"ghcr.io/acme/shop-api:2.0@{digest}"


def test_with_no_pin_there_is_no_workload_but_its_resources_and_secrets_exist():
    entry = system(
        components={"api": service(uses=["db"], secrets=[{"name": "s", "generate": ["A"]}])},
        resources={"db": DATABASE},
    )
    found = kinds_in(accepted(entry, pinned=False))
    assert {"Cluster/shop-db", "Secret/s"} <= set(found)
    assert "Deployment/api" not in found


def test_with_no_instances_a_component_runs_in_the_first_environment_and_its_resource_only_there():
    entry = with_resource(DATABASE, environments=["staging", "dev"])
    del entry["components"]["api"]["instances"]
    verdict = accepted(entry)
    assert "Cluster/shop-store" in kinds_in(verdict, "shop-staging", "prod")
    assert "Cluster/shop-store" not in kinds_in(verdict)


def test_an_instance_merges_env_and_replaces_resources():
    instance = {"env": {"B": "2"}, "replicas": 3, "resources": {"limits": {"memory": "1Gi"}}}
    api = service(env={"A": "1", "B": "1"}, resources={"requests": {"cpu": "1"}}, instances={"dev": instance})
    verdict = accepted(system(components={"api": api}))
    deployment = body(verdict, "Deployment", "api")
    assert variables(verdict) == {"PORT": "8080", "A": "1", "B": "2"}
    assert (deployment["spec"]["replicas"], container(deployment)["resources"]) == (
        3,
        {"limits": {"memory": "1Gi"}},
    )


def test_one_resource_of_a_type_gives_bare_variables_and_two_give_prefixed_ones():
    resources = {"orders-db": DATABASE, "users-db": {**DATABASE, "external": True}, "hot": CACHE}
    given = variables(accepted(system(components={"api": service(uses=list(resources))}, resources=resources)))
    assert given["ORDERS_DB_DATABASE_URL"] == "shop-orders-db-app/uri"
    assert given["USERS_DB_PGDATABASE"] == "shop-users-db-app/dbname"
    assert given["REDIS_URL"] == "shop-hot-app/url"
    assert "DATABASE_URL" not in given


def test_events_variables_follow_the_components_role():
    components = {"api": service(provides=["new-orders"]), "mail": service(consumes=["new-orders"])}
    verdict = accepted(
        system(components=components, apis={"new-orders": {"type": "events"}}, resources={"bus": BROKER})
    )
    assert variables(verdict, "mail") == {
        "PORT": "8080",
        "NATS_URL": "shop-bus-mail-app/url",
        "NATS_USER": "shop-bus-mail-app/user",
        "NATS_PASSWORD": "shop-bus-mail-app/password",
        "NATS_INBOX_PREFIX": "_INBOX.mail",
        "EVENTS_NEW_ORDERS_STREAM": "shop-new-orders",
        "EVENTS_NEW_ORDERS_SUBJECT_PREFIX": "shop.new-orders",
        "EVENTS_NEW_ORDERS_CONSUMER": "mail",
    }
    assert "EVENTS_NEW_ORDERS_CONSUMER" not in variables(verdict)
    stream = body(verdict, "Stream", "shop-new-orders")["spec"]
    consumer = body(verdict, "Consumer", "shop-new-orders.mail")["spec"]
    assert (stream["storage"], stream["maxAge"], stream["preventDelete"]) == ("file", "168h", True)
    assert (consumer["ackPolicy"], consumer["ackWait"], consumer["preventDelete"]) == (
        "explicit",
        "30s",
        True,
    )


def test_two_brokers_prefix_their_logins():
    apis = {name: {"type": "events", "broker": name} for name in ("a", "b")}
    given = variables(
        accepted(
            system(
                components={"api": service(provides=["a", "b"])},
                apis=apis,
                resources={"a": BROKER, "b": BROKER},
            )
        )
    )
    assert {"A_NATS_URL", "B_NATS_PASSWORD", "NATS_INBOX_PREFIX", "EVENTS_B_STREAM"} <= given.keys()
    assert "NATS_URL" not in given


def test_calls_and_request_apis_give_addresses_that_env_may_replace():
    web = service(calls=["api"], consumes=["shop-rest"], env={"API_URL": "http://elsewhere"})
    given = variables(
        accepted(
            system(
                components={"api": service(provides=["shop-rest"]), "web": web},
                apis={"shop-rest": {"type": "grpc"}},
            )
        ),
        "web",
    )
    assert given["SHOP_REST_URL"] == "http://api.shop-dev.svc"
    assert (given["API_URL"], given["API_ADDR"]) == ("http://elsewhere", "api.shop-dev.svc:80")


def test_a_resource_is_external_in_one_environment_only():
    verdict = accepted(
        with_resource(
            {**DATABASE, "storage": "5Gi", "instances": {"prod": {"external": True}}},
            environments=["dev", "prod"],
        )
    )
    assert body(verdict, "Cluster", "shop-store")["spec"]["storage"] == {"size": "5Gi"}
    assert "Cluster/shop-store" not in kinds_in(verdict, "shop-prod", "prod")
    data = body(verdict, "ExternalSecret", "shop-store-app", "shop-prod")["spec"]["data"]
    assert {item["remoteRef"]["key"] for item in data} == {"shop-prod-store"}
    assert variables(verdict) == variables(verdict, namespace="shop-prod")


def test_an_external_broker_has_an_entry_for_each_component_and_says_what_to_create():
    verdict = accepted(with_resource({**BROKER, "external": True}))
    assert (
        body(verdict, "ExternalSecret", "shop-store-api-app")["spec"]["data"][0]["remoteRef"]["key"]
        == "shop-dev-store-api"
    )
    assert not any(key.startswith(("Stream", "StatefulSet")) for key in kinds_in(verdict))
    assert "the stream shop-events (subjects shop.events.>" in warnings(verdict)[0]


def test_an_instance_overrides_a_secret_in_its_environment_only():
    instances = {"dev": {}, "prod": {"secrets": [{"name": "s", "remote": {"path": "shop/live"}}]}}
    verdict = accepted(
        system(
            components={"api": service(secrets=[{"name": "s", "generate": ["KEY"]}], instances=instances)},
            environments=["dev", "prod"],
        )
    )
    assert "Secret/s" in kinds_in(verdict)
    assert body(verdict, "ExternalSecret", "s", "shop-prod")["spec"]["data"] == [
        {"secretKey": "KEY", "remoteRef": {"key": "shop/live", "property": "KEY"}}
    ]


@pytest.mark.parametrize(
    ("expose", "environment", "served"),
    [
        (True, {}, ("api-shop-dev.dev.example.com", "/")),
        ({"host": "www", "path": "/v1/"}, {"host": "{component}.{system}.test"}, ("www.shop.test", "/v1")),
        ([{"hostname": "shop.example.org"}], {}, ("shop.example.org", "/")),
    ],
)
def test_routes(expose, environment, served):
    route = body(
        accepted(system(components={"api": service(expose=expose)}, environments={"dev": environment})),
        "HTTPRoute",
        "api",
    )["spec"]
    assert (*route["hostnames"], route["rules"][0]["matches"][0]["path"]["value"]) == served
    assert route["parentRefs"] == [{"name": "public", "namespace": "gateway"}]


def test_a_new_password_rolls_the_server_and_its_users_and_nobody_else():
    def templates(rotation):
        components = {"api": service(uses=["hot"]), "web": service(uses=["cold"])}
        verdict = accepted(
            system(components=components, resources={"hot": {**CACHE, "rotation": rotation}, "cold": CACHE})
        )
        return {
            name: built.body["spec"]["template"]
            for (_, _, name), built in objects(verdict).items()
            if "template" in built.body.get("spec", {})
        }

    before, after = templates(0), templates(1)
    assert {name for name in before if before[name] != after[name]} == {"api", "shop-hot"}


def test_the_clusters_mirrors_storage_class_and_pull_secrets_reach_everything():
    config = cluster(
        images={"ghcr.io/": "mirror.test/gh/", "docker.io/": "mirror.test/hub/"},
        storageClass="fast",
        imagePullSecrets=[{"name": "pull", "path": "platform/pull"}],
    )
    components = {"api": service(image="nginx", uses=["db", "c"])}
    verdict = accepted(
        system(components=components, resources={"db": DATABASE, "c": {**CACHE, "persistence": True}}),
        clusters={"dev": config},
    )
    database, cache, api = (
        body(verdict, "Cluster", "shop-db")["spec"],
        body(verdict, "StatefulSet", "shop-c"),
        body(verdict, "Deployment", "api"),
    )
    assert container(api)["image"] == "mirror.test/hub/library/nginx:1.0.0"
    assert database["imageName"].startswith("mirror.test/gh/cloudnative-pg/") and container(cache)["image"].startswith(
        "mirror.test/hub/valkey/"
    )
    assert (
        database["storage"]["storageClass"]
        == cache["spec"]["volumeClaimTemplates"][0]["spec"]["storageClassName"]
        == "fast"
    )
    assert database["imagePullSecrets"] == api["spec"]["template"]["spec"]["imagePullSecrets"] == [{"name": "pull"}]
    assert (
        body(verdict, "ExternalSecret", "pull")["spec"]["target"]["template"]["type"]
        == "kubernetes.io/dockerconfigjson"
    )


def test_charts_are_pinned_and_can_be_overridden():
    charts = {
        "nack": {
            "repository": "oci://mirror.test/charts",
            "values": {"jetstream": {"klogLevel": 2, "tag": "2"}},
        }
    }
    config = cluster(
        operators={"nack": "install", "cloudnative-pg": "install", "external-secrets": "provided"},
        charts=charts,
    )
    database, nack = releases(accepted(system(), clusters={"dev": config}).sources.clusters["dev"].spec)
    assert (database.chart, database.version, database.namespace) == (
        "cloudnative-pg",
        "0.29.0",
        "cnpg-system",
    )
    assert (nack.chart, nack.repository) == ("oci://mirror.test/charts/nack", None)
    assert nack.values == {"jetstream": {"controlLoop": True, "klogLevel": 2, "tag": "2"}}


def test_an_installed_gateway_has_a_certificate_and_takes_routes_on_https():
    operators = {"cert-manager": "install", "envoy-gateway": "install"}
    config = cluster(operators=operators, gateway={"name": "public", "namespace": "gateway", "install": True})
    verdict = accepted(system(components={"api": service(expose=True)}), clusters={"dev": config})
    certificate = body(verdict, "Certificate", "public", "gateway")["spec"]
    https = body(verdict, "Gateway", "public", "gateway")["spec"]["listeners"][1]
    assert "*.dev.example.com" in certificate["dnsNames"]
    assert https["tls"]["certificateRefs"] == [{"name": certificate["secretName"]}]
    assert body(verdict, "HTTPRoute", "api")["spec"]["parentRefs"][0]["sectionName"] == https["name"]

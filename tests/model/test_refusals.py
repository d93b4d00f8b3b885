"""What an entry may not say. Each case is the refused entry, the nearest accepted one, and the error."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from moorage.core.problems import INTERNAL_FAULT
from support.fleets import (
    CLUSTERS,
    accepted,
    cluster,
    dump,
    judged,
    refusal,
    refusals,
    service,
    system,
    warnings,
    with_resource,
)
from support.tools import CHECKOUT

THREE = ("dev", "staging", "prod")
EVENTS = {"e": {"type": "events"}}
REST = {"rest": {"type": "openapi"}}
BROKER = {"type": "broker"}


def api(**keys):
    return system(components={"api": service(**keys)})


def resource(type_, **keys):
    return with_resource({"type": type_, **keys})


def stages(**rules):
    return system(environments={stage: {"promote": rules[stage]} if stage in rules else {} for stage in THREE})


def pair(first, second, **keys):
    return system(components={"api": service(**first), "web": service(**second)}, **keys)


def using_db(**keys):
    return system(components={"api": service(uses=["db"], **keys)}, resources={"db": {"type": "database"}})


def on_brokers(brokers, apis=EVENTS, **keys):
    return system(
        components={"api": service(provides=["e"], **keys)},
        apis=apis,
        resources=dict.fromkeys(brokers, BROKER),
    )


CASES = [
    (
        api(replica=2),
        api(replicas=2),
        "components.api.replica: unknown key 'replica'; did you mean 'replicas'?",
    ),
    (
        api(type="servce"),
        api(type="website"),
        "components.api.type: unknown type 'servce'; did you mean 'service'?",
    ),
    (api(image="nginx:1.27"), api(image="localhost:5000/nginx"), "--env ENV --tag 1.27`"),
    (api(port=70000), api(port=80), "components.api.port: '70000' is not a whole number from 1 to 65535"),
    (api(user=0), api(user=1000), "components.api.user: '0' is root"),
    (api(probes={"liveness": "healthz"}), api(probes={"liveness": "/healthz"}), "is not a URL path"),
    (
        api(volumes={"a": "/a", "b": "/a/"}),
        api(volumes={"a": "/a", "b": "/tmp"}),
        "volumes.b: '/a' is where 'a' is mounted",
    ),
    (
        api(resources={"limits": {"memory": 512}}),
        api(resources={"limits": {"memory": "512M"}}),
        "'512' is less than 1Mi",
    ),
    (
        api(resources={"requests": {"cpu": 2}, "limits": {"cpu": "500m"}}),
        api(resources={"requests": {"cpu": 0.5}, "limits": {"cpu": "500m"}}),
        "the cpu request 2 is above the limit 500m",
    ),
    (api(type="worker", expose=True), api(type="worker"), "components.api.expose: a worker has no port"),
    (
        api(expose={"path": "/a/../b"}),
        api(expose={"path": "/a/b"}),
        "components.api.expose.path: '/a/../b' is not a path prefix",
    ),
    (
        api(expose={"hostname": "{{ .env }}.x.io"}),
        api(expose={"hostname": "{env}.x.io"}),
        "has an unknown placeholder",
    ),
    (
        api(instances={"dve": {}}),
        api(instances={"dev": {}}),
        "components.api.instances.dve: unknown environment 'dve'",
    ),
    (
        api(env={"DB_PASSWORD": "hunter2"}),
        using_db(env={"DB_PASSWORD": "${PGPASSWORD}"}),
        "this looks like a secret",
    ),
    (
        api(env={"DSN": "pg://u:hunter2@db/x"}),
        using_db(env={"DSN": "pg://u:${PGPASSWORD}@db/x"}),
        "this looks like a secret",
    ),
    (using_db(env={"A": "${PGPASWORD}"}), using_db(env={"A": "$${PGPASWORD}"}), "did you mean 'PGPASSWORD'?"),
    (using_db(env={"PGHOST": "x"}), api(env={"PGHOST": "x"}), "env.PGHOST: PGHOST is given by 'db'"),
    (api(env={"PORT": 3000}), api(port=3000, env={"PORT": 3000}), "env.PORT: PORT is 8080"),
    (on_brokers(["bus"], env={"NATS_URL": "x"}), on_brokers(["bus"]), "NATS_URL is given by 'bus'"),
    (
        using_db() | {"resources": {"dbs": {"type": "database"}}},
        using_db(),
        "uses[0]: unknown resource or library 'db'; did you mean 'dbs'?",
    ),
    (
        pair({}, {"uses": ["api"]}),
        pair({}, {"calls": ["api"]}),
        "'api' is a component that runs; list it in calls instead",
    ),
    (
        pair({"type": "worker"}, {"calls": ["api"]}),
        pair({}, {"type": "worker", "calls": ["api"]}),
        "is a worker, with no port",
    ),
    (
        pair({"instances": {"dev": {}}}, {"calls": ["api"]}, environments=THREE),
        pair({}, {"calls": ["api"], "instances": {"dev": {}}}, environments=THREE),
        "calls[0]: 'api' does not run in staging, prod",
    ),
    (
        pair({}, {"consumes": ["rest"]}, apis=REST),
        pair({"provides": ["rest"]}, {"consumes": ["rest"]}, apis=REST),
        "no component provides 'rest'",
    ),
    (
        pair({"provides": ["rest"]}, {"provides": ["rest"]}, apis=REST),
        pair({"provides": ["rest"]}, {}, apis=REST),
        "already provided by 'api'",
    ),
    (
        on_brokers(["a", "b"]),
        on_brokers(["a", "b"], {"e": {"type": "events", "broker": "b"}}),
        "apis.e: the system has several brokers",
    ),
    (
        on_brokers(["bus"], {"e": {"type": "events", "broker": "x"}}),
        on_brokers(["bus"]),
        "apis.e.broker: 'x' is not a broker",
    ),
    (
        on_brokers(["bus"], {"e": {"type": "grpc", "broker": "bus"}}),
        on_brokers([], {"e": {"type": "grpc"}}),
        "only an events API has a broker",
    ),
    (
        api(uses=["bus"]) | {"resources": {"bus": BROKER}},
        on_brokers(["bus"], uses=["bus"]),
        "carries none of this component's events APIs",
    ),
    (resource("redis"), resource("cache"), "unknown type 'redis'; write cache, which runs Valkey"),
    (
        resource("database", version=14),
        resource("database", version=15),
        "'14' is not a supported PostgreSQL major version",
    ),
    (
        resource("database", remote={"path": "shop/db"}),
        resource("database", external=True, remote={"path": "shop/db"}),
        "remote needs external: true",
    ),
    (
        resource("database", external=True, remote={"path": "shop/../x"}),
        resource("database", external=True),
        "is not a store path",
    ),
    (resource("cache", memory="32Mi"), resource("cache", memory="64Mi"), "give it 64Mi or more"),
    (
        resource("cache", storage="2Gi"),
        resource("cache", storage="2Gi", persistence=True),
        "storage needs persistence: true",
    ),
    (
        resource("cache", maxmemoryPolicy="lru"),
        resource("cache", maxmemoryPolicy="noeviction"),
        "'lru' is not allowed here",
    ),
    (
        resource("cache", external=True, memory="1Gi"),
        resource("cache", external=True, version=8),
        "memory has no effect on an external cache",
    ),
    (
        resource("broker", instances={"dev": {"external": True, "storage": "2Gi"}}),
        resource("broker", storage="2Gi", instances={"dev": {"external": True}}),
        "instances.dev.storage: storage has no effect on an external broker",
    ),
    (resource("broker", replicas=2), resource("broker", replicas=3), "use one of: 1, 3"),
    (stages(dev="manual"), stages(), "'dev' is the first environment"),
    (
        stages(staging="after-prod-smoke"),
        stages(staging="after-dev-smoke"),
        "write after-dev-smoke or manual",
    ),
    (stages(prod="after-staging-smoke"), stages(prod="manual"), "not allowed on the last environment"),
    (
        system(environments=["qa"]),
        system(environments={"qa": {"cluster": "dev"}}),
        "no cluster hosts the environment 'qa'",
    ),
    (
        system(environments={"dev": {"cluster": "prd"}}),
        system(environments={"dev": {"cluster": "prod"}}),
        "did you mean 'prod'?",
    ),
    (system() | {"owner": ""}, system(), "owner: '' is not usable as a label"),
    (
        api(secrets=[{"name": "s"}]),
        pair({"secrets": ["s"]}, {"secrets": [{"name": "s", "generate": ["A"]}]}),
        "no component says what the secret 's' holds",
    ),
    (
        pair({"secrets": [{"name": "s", "generate": ["A"]}]}, {"secrets": [{"name": "s", "generate": ["B"]}]}),
        pair({"secrets": [{"name": "s", "generate": ["A"]}]}, {"secrets": [{"name": "s", "generate": ["A"]}]}),
        "the secret 's' is defined differently elsewhere",
    ),
    (
        api(instances={"dev": {"secrets": [{"name": "s", "length": 40}]}}),
        api(
            secrets=[{"name": "s", "generate": ["A"]}],
            instances={"dev": {"secrets": [{"name": "s", "length": 40}]}},
        ),
        "has no secret 's' to override",
    ),
    (
        system(components={"lib": {"type": "library", "port": 1}}),
        system(components={"lib": {"type": "library", "lang": "rust"}}),
        "'port' is not for a library",
    ),
    (
        api(allowIngressFrom=[{"ports": [1]}]),
        api(allowIngressFrom=[{"cidr": "10.0.0.0/8"}]),
        "exactly one of system, namespace and cidr",
    ),
]


@pytest.mark.parametrize(("refused", "allowed", "message"), CASES, ids=[case[2][:50] for case in CASES])
def test_refuses_one_and_accepts_the_other(refused, allowed, message):
    assert message in refusal(refused)
    accepted(allowed)


@pytest.mark.parametrize(
    ("entry", "config", "message"),
    [
        (
            resource("database"),
            {"operators": {}},
            "needs the operator cloudnative-pg, which the cluster 'dev' lacks",
        ),
        (resource("cache", external=True), {"operators": {}}, "needs the operator external-secrets"),
        (system(), {"ready": False}, "the cluster 'dev' is not ready"),
        (api(expose=True), {"gateway": None}, "the cluster 'dev' has no gateway"),
        (resource("cache", external=True), {"secretStore": None}, "has no secret store"),
        (
            resource("database") | {"environments": {"dev": {"operators": "owner"}}},
            {"operators": {"cloudnative-pg": "install"}},
            "'owner' says that the cluster's owner installs cloudnative-pg",
        ),
        (api(secretRefs=["pull"]), {"imagePullSecrets": ["pull"]}, "'pull' is the platform's pull secret"),
    ],
)
def test_refuses_what_the_cluster_cannot_give(entry, config, message):
    assert message in refusal(entry, clusters={"dev": cluster(**config)})
    accepted(entry)


def test_reports_every_problem_in_one_run_with_its_place():
    verdict = judged(
        """
        system: shop
        ownr: team-shop
        environments: {dev: {}, prood: {}}
        components:
          api:
            type: service
            image: ghcr.io/acme/app
            replicas: many
            uses: [db, cach]
        resources:
          db: {type: postgres}
          cache: {type: cache, memroy: 1Gi}
        """
    )
    assert [str(problem) for problem in verdict.problems] == [
        "systems/0.yaml:2:1: shop: ownr: unknown key 'ownr'; did you mean 'owner'?",
        "systems/0.yaml:3:25: shop: environments.prood: no cluster hosts the environment 'prood'; did you mean 'prod'? "
        "Otherwise set `cluster:` to one of dev, prod, or have it added to a cluster's environments",
        "systems/0.yaml:8:15: shop: components.api.replicas: 'many' is not a whole number from 0 to 1000; "
        "write one, in digits",
        "systems/0.yaml:9:16: shop: components.api.uses[1]: unknown resource or library 'cach'; did you mean 'cache'?",
        "systems/0.yaml:11:14: shop: resources.db.type: unknown type 'postgres'; write database, which runs PostgreSQL",
        "systems/0.yaml:12:24: shop: resources.cache.memroy: unknown key 'memroy'; did you mean 'memory'?",
    ]


def test_a_secret_literal_is_not_repeated_in_its_error():
    assert "hunter2" not in refusal(api(env={"API_TOKEN": "hunter2"}))


def test_text_cannot_forge_a_line_of_output():
    (problem,) = judged(api(**{"a\nb.yaml:1:1: \x1b[2J": 1})).problems
    assert str(problem).isprintable()


def test_a_misspelt_pin_is_an_error_but_a_leftover_one_only_warns():
    assert "did you mean 'api'?" in refusal(system(), files={"pins/shop/dev.yaml": "apii: {tag: '1'}"})
    verdict = accepted(system(), files={"pins/shop/dev.yaml": "api: {tag: '1'}\nold: {tag: '1'}"})
    assert warnings(verdict) == ["no component 'old' runs in dev; remove this pin"]


def test_an_unbound_events_api_warns():
    assert "no broker carries 'e'" in warnings(accepted(on_brokers([])))[0]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"registry.yaml": None}, "the file is missing"),
        ({"registry.yaml": ""}, "no system is listed"),
        ({"registry.yaml": "systems: []"}, "no system is listed"),
        ({"registry.yaml": "systems: ["}, "not valid YAML"),
        (
            {"registry.yaml": "systems: [systems/*.yaml, teams/*.yaml]"},
            "the glob 'teams/*.yaml' matches no file",
        ),
        ({"policy.yaml": "# to do"}, "the file is empty"),
        ({"policy.yaml": "registries:"}, "there is no value"),
        ({"policy.yaml": "tiers: {upper: }"}, "there is no value"),
        ({"policy.yaml": "secretPaths: [teams/]"}, "would be every system's"),
        (
            {"policy.yaml": "deletions: [{system: shop, resource: , expires: 2030-01-01}]"},
            "there is no value",
        ),
        (
            {"Pulumi.yaml": "config: {'moorage:requirePolicy': true}"},
            "the file is missing, and Pulumi.yaml requires it",
        ),
        ({"Pulumi.prod.yaml": "encryptionsalt: x"}, "the cluster is not described"),
        (
            {"Pulumi.prod.yaml": {"config": {"moorage:cluster": CLUSTERS["dev"]}}},
            "is also listed in Pulumi.dev.yaml",
        ),
        (
            {"Pulumi.dev.yaml": {"config": {"moorage:cluster": cluster(operators={"cnpg": "install"})}}},
            "unknown operator 'cnpg'",
        ),
    ],
)
def test_a_fault_in_a_platform_file_stops_the_run(files, message):
    (problem,) = judged(system(), files=files).fatal
    assert message in problem.message


def _paths(data, path=()):
    items = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    return [found for key, item in items for found in [(*path, key), *_paths(item, (*path, key))]]


@given(st.data())
def test_no_mutation_of_the_samples_escapes_as_a_fault(data):
    import yaml

    entries = [
        yaml.safe_load(dump(yaml.safe_load(path.read_text()))) for path in sorted(CHECKOUT.glob("systems/*.yaml"))
    ]
    for _ in range(6):
        holder = data.draw(st.sampled_from(entries))
        *parents, key = data.draw(st.sampled_from(_paths(holder)))
        for parent in parents:
            holder = holder[parent]
        holder[key] = data.draw(
            st.sampled_from([None, "", "x", 3, True, [], {}, ["x"], {"x": None}, "a/b", "{x}", "9" * 70])
        )
    verdict = judged(*map(dump, entries))
    assert not [line for line in refusals(verdict) if INTERNAL_FAULT in line or "Input should" in line]
    assert verdict.fatal == []

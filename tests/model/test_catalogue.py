"""The model, and what `explain` says."""

import json
from dataclasses import replace

from moorage.core.models import sized as resources_of
from moorage.core.part import Footprint, Part, PartArgs, PartId, PartType
from moorage.report.catalogue.backstage import entities
from moorage.report.catalogue.explain import explain
from moorage.report.catalogue.mermaid import fleet_graph, is_too_large, system_graph
from moorage.report.catalogue.model import fleet_model
from moorage.report.catalogue.reach import admissions
from support.catalogue import CLUSTERS, MARKUP, STAGES, mixed, model_of, sized
from support.fleets import SOON, accepted, body, cluster, judged, service, system, variables
from support.manifests import deployment
from support.tools import KUSTOMIZE, require

MIB, GIB = 2**20, 2**30

# Others' programs read these. A key may be added; any other change needs a new format.
REQUESTS = "pods:int cpuMillicores:int memoryBytes:int storageBytes:int"
PROBLEM = "file:str line:int column:int path:str severity:str message:str"
FORMAT_1 = {
    "": "format:int clusters:list owners:list systems:list problems:list",
    "clusters": "name:str tier:str",
    "owners": "name:str systems:list uncounted:list requests:dict",
    "owners.requests": REQUESTS,
    "problems": PROBLEM,
    "systems": "name:str owner:str? file:str held:bool paused:bool problems:list components:list apis:list "
    "resources:list relations:list environments:list requests:dict",
    "systems.requests": REQUESTS,
    "systems.problems": PROBLEM,
    "systems.components": "id:str name:str type:str lang:str? repo:str?",
    "systems.apis": "id:str name:str type:str offeredTo:list",
    "systems.resources": "id:str name:str type:str engine:str? declared:bool offeredTo:list",
    "systems.relations": "source:str type:str target:str environments:list",
    "systems.environments": "name:str cluster:str namespace:str expires:str? promote:str? autonomy:str "
    "instances:list parts:list requests:dict",
    "systems.environments.requests": REQUESTS,
    "systems.environments.instances": "component:str deployed:bool version:str? digest:str? promotedFrom:str? "
    "promote:str? autonomy:str",
    "systems.environments.parts": "type:str name:str of:str version:str? images:list external:bool attachedTo:str? "
    "holdsData:bool addresses:list autoscaler:dict? requests:dict",
    "systems.environments.parts.addresses": "host:str path:str",
    "systems.environments.parts.autoscaler": "min:int max:int",
    "systems.environments.parts.requests": REQUESTS,
}


def shape_of(value, path, found):
    for item in value if isinstance(value, list) else [value]:
        for key, inner in item.items() if isinstance(item, dict) else ():
            found.setdefault(path, {}).setdefault(key, set()).add(type(inner).__name__)
            shape_of(inner, f"{path}.{key}".lstrip("."), found)
    return found


def named(items, name):
    (only,) = (item for item in items if item["name"] == name)
    return only


def links(model, name):
    return {f"{one['source']} {one['type']} {one['target']}" for one in named(model["systems"], name)["relations"]}


def test_the_shape_of_format_1_is_frozen():
    scaled = {"api": service(scale={"max": 3, "on": {"cpu": 70}})}
    demo = system("demo", scaled, {"dev": {}, "try": {"cluster": "dev", "expires": SOON}})
    pins = {"pins/demo/dev.yaml": {"api": {"tag": "1", "digest": "sha256:" + "a" * 64}}, "pins/demo/try.yaml": None}
    model = json.loads(json.dumps(model_of(*mixed(), demo, "system: torn\nowner: [", "owner: nameless", files=pins)))
    found = {
        path: " ".join(
            f"{key}:{'|'.join(seen - {'NoneType'})}{'?' * ('NoneType' in seen)}" for key, seen in keys.items()
        )
        for path, keys in shape_of(model, "", {}).items()
    }
    assert (model["format"], found) == (1, FORMAT_1)


def test_relations_within_and_between_systems():
    model = model_of(*mixed())
    assert links(model, "shop") == {
        "component:shop/web calls component:shop/end",
        "component:shop/end calls component:shop/web",
        "component:shop/web consumes api:orders/rest",
        "component:shop/web uses component:shop/kit",
        "component:shop/web uses resource:shop/mail",
        "component:shop/web uses resource:shop/secret.keys",
        "component:shop/end uses resource:shop/db",
        "resource:shop/db attaches resource:data/pg",
    }
    assert "component:orders/graph uses resource:orders/bus" in links(model, "orders")
    assert 'n3 -->|"pg"| n1' in fleet_graph(model)
    assert "hello-from-env" not in json.dumps(model)


def test_a_held_system_keeps_its_members_and_its_users_and_stops_nobody():
    shop, orders, data, broken = mixed()
    model = model_of(shop, orders | {"colour": "red"}, data, broken)
    assert {one["name"]: one["held"] for one in model["systems"]} == {
        "broken": True,
        "data": False,
        "orders": True,
        "shop": False,
    }
    held = named(model["systems"], "orders")
    assert [one["path"] for one in held["problems"] if one["severity"] == "error"] == ["colour"]
    assert (held["environments"], [api["name"] for api in held["apis"]]) == ([], ["placed", "rest"])
    assert "component:shop/web consumes api:orders/rest" in links(model, "shop")
    assert links(model, "broken") == set()
    assert [named(model["owners"], one)["uncounted"] for one in ("team-orders", "team-shop")] == [["orders"], []]


def test_versions_autonomy_and_requests():
    api = service(
        resources=sized("250m", "128Mi"),
        uses=["db"],
        instances={"dev": {}, "prod": {"replicas": 3, "autonomy": {"max": "advise"}}},
    )
    components = {"api": api, "twin": {"type": "worker", "imageFrom": "api", "resources": sized("1", "1Gi")}}
    stages = {"dev": {}, "prod": {"autonomy": {"level": "act"}}}
    database = {"type": "database", "replicas": 2, "storage": "5Gi", "resources": sized("500m", "1Gi")}
    shop = system("shop", components, stages, resources={"db": database | {"instances": {"prod": {"external": True}}}})
    blog = system("blog", {"api": service(resources=sized("10m", "64Mi"))}, owner="team-shop")
    model = model_of(shop, blog, files={"pins/shop/dev.yaml": None, "pins/shop/prod.yaml": "api: {tag: 2.0.0}"})

    dev, prod = named(model["systems"], "shop")["environments"]
    states = [(one["deployed"], one["version"], one["autonomy"]) for one in (*dev["instances"], *prod["instances"])]
    assert states == [*[(False, None, "observe")] * 2, (True, "2.0.0", "advise"), (True, "2.0.0", "act")]
    assert [named(one["parts"], "db")["external"] for one in (dev, prod)] == [False, True]
    assert dev["requests"] == {"pods": 2, "cpuMillicores": 1000, "memoryBytes": 2 * GIB, "storageBytes": 10 * GIB}
    (owner,) = model["owners"]
    assert owner["requests"] == {
        "pods": 2 + 3 + 1 + 1,
        "cpuMillicores": 1000 + 3 * 250 + 1000 + 10,
        "memoryBytes": 3 * GIB + (3 * 128 + 64) * MIB,
        "storageBytes": 10 * GIB,
    }


class Beacon(PartType):
    name = "beacon"

    def build(self, args):
        return []

    def claims(self, args):
        return []

    def footprint(self, args):
        return Footprint(2, resources_of("1", "1Gi", "1Gi"), "beacon:1")

    def served(self, args):
        return [("beacon.example.com", "/")]


def test_a_new_type_of_part_appears_by_itself_even_with_a_components_name():
    verdict = accepted(system())
    part = Part(PartId("shop", "dev", "beacon", "api"), Beacon(), PartArgs(namespace="shop-dev"))
    plan = verdict.plan["shop"]
    plan = replace(plan, environments=(replace(plan.environments[0], parts=(*plan.environments[0].parts, part)),))
    model, before = fleet_model(replace(verdict, plan={"shop": plan})), fleet_model(verdict)
    assert model["owners"][0]["requests"]["cpuMillicores"] - before["owners"][0]["requests"]["cpuMillicores"] == 2000
    assert named([one["metadata"] for one in entities(model)], "shop.beacon.api")["links"][0]["url"].endswith(".com/")
    assert "beacon.example.com" in system_graph(model, "shop")


def test_a_graph_beyond_mermaids_limits_is_noticed():
    model = model_of(*mixed())
    shop = named(model["systems"], "shop") | {"relations": [{"target": "api:orders/rest"}]}

    def star(users):
        return fleet_graph(model | {"systems": [shop | {"name": f"s{index}"} for index in range(users)]})

    assert not is_too_large(star(500))
    assert is_too_large(star(501))


def sources(explanation, container):
    own = (one for one in explanation["variables"] if one["container"] == container)
    return {one["name"]: (one["source"], one["secret"] or one["value"]) for one in own}


def test_explain_gives_each_rendered_variable_its_source():
    shop, *others = mixed()
    shop["components"]["web"] |= {
        "configs": {"flags": {"variables": True, "data": {"COLOUR": "red"}}},
        "secretRefs": ["legacy"],
        "sidecars": {"proxy": {"image": "ghcr.io/acme/proxy:1", "env": {"TARGET": "${END_URL}", "PORT": "81"}}},
        "instances": {"dev": {"env": {"NOTE": MARKUP.replace("${", "$${"), "REST_URL": "http://stub"}}, "prod": {}},
    }
    verdict = judged(shop, *others, clusters=CLUSTERS)
    told = explain(verdict, "shop/web", "dev")
    own = sources(told, "web")
    assert own.keys() - {"COLOUR", None} == variables(verdict, "web").keys()
    assert (
        own.items()
        >= {
            "PORT": ("port", "8080"),
            "END_URL": ("component:shop/end", "http://end.shop-dev.svc"),
            "REST_ADDR": ("api:orders/rest", "api.orders-dev.svc:80"),
            "REST_URL": ("instances.dev.env", "http://stub"),
            "MAIL_HOST": ("resource:shop/mail", "smtp.example.net"),
            "SESSION_KEY": ("resource:shop/secret.keys", "keys/SESSION_KEY"),
            "GREETING": ("env", "hello-from-env"),
            "COLOUR": ("configs.flags", "red"),
            None: ("secretRefs", "legacy"),
        }.items()
    )
    assert sources(told, "proxy") == {
        "END_URL": own["END_URL"],
        "TARGET": ("sidecars.proxy.env", "${END_URL}"),
        "PORT": ("sidecars.proxy.env", "81"),
    }
    assert {one["value"] for one in told["variables"] if one["secret"]} == {None}


def test_explain_reads_policies_that_other_parts_render():
    operators = CLUSTERS["dev"]["operators"] | {"prometheus-operator": "provided"}
    office = {"cidr": "192.0.2.0/24", "ports": [9000]}
    components = {"api": service(metrics="/metrics", allowIngressFrom=[office]), "web": service(calls=["api"])}
    entry = system("shop", components, {"dev": {"observability": {"ui": "lgtm"}}})
    verdict = accepted(entry, clusters={"dev": cluster(operators=operators)})
    told = explain(verdict, "shop/api", "dev")
    admitted = {one["who"]: one["ports"] for one in told["reachableBy"]}
    assert admitted.pop("component web in this environment") == ["8080/TCP"]
    assert admitted.pop("addresses in 192.0.2.0/24") == ["9000/TCP"]
    assert admitted, "whatever scrapes it"
    for one in told["reachableBy"]:
        assert any(
            one["peer"] in rule["from"] for rule in body(verdict, "NetworkPolicy", one["policy"])["spec"]["ingress"]
        )
    assert sources(told, "api")["OTEL_SERVICE_NAME"][0].startswith("resource:shop/")
    assert explain(verdict, "shop/web", "dev")["reachableBy"] == []


def test_explain_says_what_it_cannot_know():
    shop, orders, data, _ = mixed()
    verdict = judged(shop, orders | {"colour": "red"}, data, clusters=CLUSTERS, pinned=False)
    told = explain(verdict, "shop/web", STAGES[0])
    assert (told["deployed"], told["notes"][1]) == (False, "orders is held, so what it gives is not listed.")
    assert "component end in this environment" in [one["who"] for one in told["reachableBy"]]


def test_policies_are_read_as_kubernetes_reads_them():
    def policy(name, selector, *rules, **spec):
        return {"metadata": {"name": name}, "spec": {"podSelector": selector, "ingress": list(rules), **spec}}

    def read(*policies):
        pods = {"main": {"role": "main"}, "job": {"role": "job"}}
        return [(one["who"], one["ports"], one["policy"], one["pods"]) for one in admissions(policies, pods)]

    not_jobs = {"matchExpressions": [{"key": "role", "operator": "NotIn", "values": ["job"]}]}
    wide = policy("wide", not_jobs, {"ports": [{"port": 1, "endPort": 9, "protocol": "UDP"}]})
    assert read(wide) == [("anyone", ["1-9/UDP"], "wide", ["main"]), ("anyone", [], None, ["job"])]
    assert read(wide, policy("deny", {})) == read(wide)[:1]
    assert read(policy("out", {}, policyTypes=["Egress"])) == [("anyone", [], None, ["job", "main"])]


def test_a_secret_written_by_mistake_is_not_passed_on():
    model = model_of(system("shop", {"api": service(env={"DB_PASSWORD": "hunter2"})}))
    assert "looks like a secret" in json.dumps(model)
    assert "hunter2" not in json.dumps(model)


def test_explain_lists_an_external_components_own_variables():
    require(KUSTOMIZE)
    side = deployment()
    side["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "MODE", "value": "fast"},
        {"name": "ADMIN_PASSWORD", "value": "hunter2"},
        {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "token"}}},
    ]
    components = {"side": {"type": "service", "external": {"kustomize": "side"}}, "web": service(calls=["side"])}
    files = {"side/kustomization.yaml": {"resources": ["all.yaml"]}, "side/all.yaml": side}
    told = explain(accepted(system("shop", components), files=files, pinned=False), "shop/side", "dev")
    values = {name: value for name, (_, value) in sources(told, "side").items()}
    assert values == {"MODE": "fast", "ADMIN_PASSWORD": "<hidden>", "TOKEN": "keys/token"}
    assert (told["deployed"], told["pods"]) == (True, ["Deployment/side"])
    assert "component web in this environment" in [one["who"] for one in told["reachableBy"]]

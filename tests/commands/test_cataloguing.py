import json

import pytest
import yaml

from moorage.source.programs import find_program
from support.catalogue import CLUSTERS, mixed
from support.fleets import service, system
from support.repository import run
from support.tools import BACKSTAGE, NODE, require

# The policies and schemas that Backstage's catalogue applies to what it reads.
VALIDATE = """
const model = require(process.argv[1]);
const policy = model.EntityPolicies.allOf([
  new model.SchemaValidEntityPolicy(), new model.DefaultNamespaceEntityPolicy(),
  new model.NoForeignRootFieldsEntityPolicy(), new model.FieldFormatEntityPolicy(),
]);
async function read(entity) {
  await policy.enforce(entity);
  if (!(await model[entity.kind.toLowerCase() + "EntityV1alpha1Validator"].check(entity))) throw Error("unknown kind");
  const { owner, system, dependsOn, providesApis, consumesApis } = entity.spec;
  const refs = [owner, system, dependsOn, providesApis, consumesApis].flat().filter(Boolean);
  const to = refs.map((one) => model.stringifyEntityRef(model.parseEntityRef(one)));
  return { ref: model.stringifyEntityRef(entity), to };
}
const entities = JSON.parse(require("fs").readFileSync(0, "utf8"));
Promise.all(entities.map((one) => read(one).catch((error) => ({ error: error.message }))))
  .then((all) => console.log(JSON.stringify(all)));
"""


def test_backstage_accepts_every_entity_and_every_reference_resolves(repository):
    require(NODE, BACKSTAGE)
    long = "x" * 50
    awkward = [
        system("a-b", {"c": service(lang="a--b")}, owner="Team"),
        system("a", {"b-c": service()}, owner="team"),
        system(long, {f"{long}-1": service(), f"{long}-2": service()}),
        system("hopeful", {"api": service(consumes=["torn/rest"])}),
        "system: torn\nowner: [",
    ]
    repository.declare(*mixed(), *awkward, clusters=CLUSTERS)
    entities = list(yaml.safe_load_all(repository.moorage("catalog").out))
    too_long = entities[0] | {"metadata": {"name": "x" * 64}}
    stdin = json.dumps([*entities, too_long])
    *read, control = run(find_program("node"), "-e", VALIDATE, BACKSTAGE.folder, cwd=repository.root, stdin=stdin).json

    assert "metadata.name" in control["error"]
    assert [one for one in read if "error" in one] == []
    targets = {one["ref"]: one["to"] for one in read}
    assert len(targets) == len(entities)
    assert {ref for refs in targets.values() for ref in refs} <= targets.keys()
    assert {one["kind"] for one in entities} == {"System", "Component", "API", "Resource", "Group"}
    assert {"api:default/orders.rest", "component:default/shop.kit"} <= set(targets["component:default/shop.web"])
    assert "resource:default/data.pg" in targets["resource:default/shop.db"]
    lifecycles = {one["metadata"]["name"]: one["spec"].get("lifecycle") for one in entities}
    assert [lifecycles[name] for name in ("shop.web", "a.b-c", "broken.api")] == [
        "production",
        "experimental",
        "unknown",
    ]
    assert "kind: Group" not in repository.moorage("catalog", "--no-groups").out


def test_a_held_system_is_named_and_a_broken_platform_stops_all(repository):
    repository.declare(*mixed(), clusters=CLUSTERS)
    ran = repository.moorage("model")
    assert ran.err == "Held, with 1 error: broken. Run `moorage check` for more.\n"
    assert [one["name"] for one in ran.json["systems"] if not one["held"]] == ["data", "orders", "shop"]
    assert repository.moorage("model", env={"PYTHONHASHSEED": "1"}).out == ran.out
    repository.write({"policy.yaml": "colour: red\n"})
    assert repository.moorage("model", code=1).out == ""


@pytest.mark.parametrize("command", ["site", "catalog"])
def test_out_replaces_only_what_the_command_wrote(repository, command):
    repository.declare(system("old"))
    repository.moorage(command, "--out", "public/fleet")
    repository.declare(system("newer"))
    repository.moorage(command, "--out", "public/fleet")
    assert "team-newer" in repository.read("public/fleet")
    before = repository.snapshot()
    assert "did not write it" in repository.moorage(command, "--out", "registry.yaml", code=1).err
    assert repository.snapshot() == before


def test_explain_as_text_and_its_refusals(repository):
    shop, *others = mixed()
    shop["components"]["end"]["env"] = {"BANNER": "one\n\x1b[2Jtwo"}
    repository.declare(shop, *others, clusters=CLUSTERS)
    lines = [
        " ".join(line.split()) for line in repository.moorage("explain", "shop/end", "--env", "dev").out.split("\n")
    ]
    assert "PGPASSWORD resource:shop/db (Secret shop-db-app/password)" in lines
    assert "BANNER env one\\n\\x1b[2Jtwo" in lines
    assert "component web in this environment 8080/TCP end" in lines
    assert repository.moorage("explain", "shop/end", "--env", "prod", "--format=json").json["cluster"] == "prod"
    for target, stage, message in (
        ("shop/wep", "dev", "shop has no component 'wep'; use one of"),
        ("shop/web", "qa", "shop/web does not run in 'qa'; use one of: dev, prod"),
        ("shop/kit", "dev", "is a library"),
        ("broken/api", "dev", "unknown resource or library"),
    ):
        assert message in repository.moorage("explain", target, "--env", stage, code=1).err
    assert "did you mean 'shop'?" in repository.moorage("graph", "shopp", code=1).err

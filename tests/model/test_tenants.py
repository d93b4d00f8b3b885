"""Whatever one system's files hold, the other systems are judged and rendered as before.

For a longer run, set MOORAGE_MUTATIONS to the number of mutations of each fleet.
"""

import os
import random

import pytest
import yaml

from moorage.core.problems import INTERNAL_FAULT
from moorage.guard.history import Comparison
from moorage.guard.verdict import judge
from moorage.link.load import load_sources
from moorage.report.offline import review_comparison
from moorage.report.render import cluster_objects
from moorage.report.text import as_text
from moorage.source.files import EditedFiles
from moorage.source.parse import PULUMI_MARKERS
from support.every_part import every_part
from support.fleets import TODAY, accepted, dump, fleet_files, service, system, with_resource
from support.manifests import deployment, thing

MUTATIONS = int(os.environ.get("MOORAGE_MUTATIONS", "25"))
VALUES = [
    *(None, True, 0, -1, 2**70, 1.5, "", " ", "\0", "é", "a" * 300, "../..", "{env}", "${", "*", "0Gi", "0s"),
    *([], {}, [None], [[]], {"a": None}, {"": {}}, ["a", "a"], {"type": "service"}),
    *("blog", "data", "data/pg", "team-blog", "blog-dev", "api-blog-dev.dev.example.com", min(PULUMI_MARKERS)),
]
BYTES = [b"\0", b"\xff", b"\t", b"\r", b"\n", b"&a ", b"*a ", b"!", b"<<: ", b"? ", b"---\n", b"[", b"'", b"\xc2\x85"]


def slots(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield data, key
        yield from slots(data[key])


def with_other_bytes(raw, chance):
    start = chance.randrange(len(raw))
    end = start + chance.choice([0, 0, 1, 20, len(raw)])
    return raw[:start] + chance.choice([b"", chance.randbytes(3), raw[start - 40 : start], *BYTES]) + raw[end:]


def with_other_values(raw, chance):
    data = yaml.load(raw, yaml.CSafeLoader)
    (holder, key), (other, its) = chance.sample(list(slots(data)), 2)
    value = yaml.safe_load(dump([chance.choice([chance.choice(VALUES), other[its]])]))[0]
    if (move := chance.randrange(5)) == 0:
        del holder[key]
    elif move == 1 and isinstance(holder, dict):
        holder[chance.choice([str(its), str(value)])] = holder.pop(key)
    else:
        holder[key] = value
    return dump(data).encode()


def fleet(chance):
    """Nothing depends on `shop`, which has every sort of part. Returns the files, and the paths of shop's own."""
    base = every_part().sources.files
    types = chance.choices(["database", "cache", "broker", "bucket"], k=2)
    others = [with_resource({"type": type_}, f"other{index}") for index, type_ in enumerate(types)]
    others[0]["components"]["web"] = service(expose=True, instances={"dev": {}})
    more = {
        path.replace("systems/", f"systems/{chance.choice('-z')}"): raw
        for path, raw in fleet_files(*others).items()
        if path.startswith(("systems/", "pins/"))
    }
    own = [path for path in base.contents if "/" in path and not path.startswith(("systems/", "pins/"))]
    return EditedFiles(base, more), [*["systems/0.yaml"] * 2 * len(own), *base.glob("pins/shop/*"), *own]


def rendered(verdict, names):
    return [built for _, built in cluster_objects(verdict, "dev", names)]


@pytest.mark.parametrize("seed", range(3))
def test_no_change_to_one_systems_files_harms_another(seed):
    chance = random.Random(seed)
    files, own = fleet(chance)
    before = judge(load_sources(files, TODAY))
    others, deployed = before.plan.keys() - {"shop"}, before.as_deployed()
    expected = rendered(before, others)
    assert not before.held and len(others) == 4
    for _ in range(MUTATIONS):
        path = chance.choice(own)
        raw = chance.choice([with_other_bytes, with_other_values, with_other_values])(files.read(path), chance)
        after = judge(load_sources(EditedFiles(files, {path: raw}), TODAY), deployed, builds=lambda name: True)
        review = review_comparison(Comparison(before, after))
        said = "\n".join([as_text(review, details=True), *map(str, after.problems)])
        assert INTERNAL_FAULT not in said and not after.fatal, raw
        assert rendered(after, others) == expected, raw


def test_a_job_with_no_command_does_not_stop_the_diff():
    job = thing("batch/v1", "Job", spec={"template": deployment(restartPolicy="Never")["spec"]["template"]})
    before = accepted(system())
    after = accepted(system(components={"api": service(extraManifests=[job])}), after=before)
    assert 'image: "ghcr.io/acme/side:1"' in as_text(review_comparison(Comparison(before, after)), details=True)

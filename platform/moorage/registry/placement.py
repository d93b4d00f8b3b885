"""Which cluster each environment runs on."""

from moorage.config.stacks import Cluster
from moorage.core.problems import closest, remedy, shown
from moorage.registry.entry import Entry


def place(entry: Entry, environment: str, clusters: dict[str, Cluster]) -> Cluster | None:
    spec, where = entry.spec.environments[environment], entry.where.at("environments", environment)
    homes = {name: cluster for cluster in clusters.values() for name in cluster.spec.environments}
    cluster = clusters.get(spec.cluster) if spec.cluster else homes.get(environment)
    if cluster is None and spec.cluster:
        where.at("cluster").error(f"unknown cluster {shown(spec.cluster)}; {remedy(spec.cluster, clusters)}")
    elif cluster is None:
        near = closest(environment, homes)
        ways = f"set `cluster:` to one of {', '.join(clusters)}, or have it added to a cluster's environments"
        where.error(
            f"no cluster hosts the environment {shown(environment)}; "
            + (f"did you mean '{near}'? Otherwise {ways}" if near else ways),
            on_key=True,
        )
    elif not cluster.spec.ready:
        (where.at("cluster") if spec.cluster else where).error(
            f"the cluster {shown(cluster.name)} is not ready; choose another with `cluster:`, "
            f"or wait for `ready: true` in {cluster.file}"
        )
    return cluster

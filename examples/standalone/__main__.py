"""Every component on its own. The cluster needs CloudNativePG and NACK."""

import pulumi
import pulumi_kubernetes as kubernetes

import moorage_components as moorage

config = pulumi.Config()
# 0 for a cluster with no nodes, where nothing would ever become ready.
wait = config.get_int("wait", 180)

cluster = kubernetes.Provider(
    "cluster", context=config.require("context"), enable_config_map_mutable=True, enable_secret_mutable=True
)
on_cluster = pulumi.ResourceOptions(providers=[cluster])

environment = moorage.Environment("tickets", moorage.EnvironmentArgs(namespace="tickets", has_data=True), on_cluster)
inside = {"opts": on_cluster, "after": environment.resources, "wait": wait}
namespace = environment.namespace
# The namespace denies all ingress, so each server lists who may connect.
clients = [moorage.component_peer("api")]

database = moorage.Database("orders", moorage.DatabaseArgs(namespace=namespace, version=17, clients=clients), **inside)
cache = moorage.Cache("sessions", moorage.CacheArgs(namespace=namespace, clients=clients), **inside)
publisher = moorage.BrokerUser(name="api", provides=["sold"])
broker = moorage.Broker("bus", moorage.BrokerArgs(namespace=namespace, users=[publisher], clients=clients), **inside)
signing = moorage.Secret("signing", moorage.SecretArgs(namespace=namespace, variables=["SIGNING_KEY"]), **inside)

uploads = moorage.Volume("uploads", moorage.VolumeArgs(namespace=namespace, size="1Gi"), **inside)

api = moorage.Workload(
    "api",
    moorage.WorkloadArgs(
        namespace=namespace,
        image="ghcr.io/stefanprodan/podinfo:6.14.1",
        port=9898,
        mounts={"uploads": uploads.mounted_at("/data")},
        env={"PODINFO_CACHE_SERVER": "${REDIS_URL}"},
    ),
    uses=[database, cache, broker, signing],
    **inside,
)

# Or a whole registry entry at once.
notes = moorage.System(
    "notes",
    moorage.SystemArgs.from_entry(
        {
            "system": "notes",
            "owner": "team-notes",
            "environments": {"demo": {}},
            "components": {"web": {"type": "service", "image": "ghcr.io/stefanprodan/podinfo", "port": 9898}},
        },
        cluster_name="demo",
        cluster={"tier": "dev", "context": config.require("context"), "environments": ["demo"]},
        pins={"demo": {"web": {"tag": "6.14.1"}}},
    ),
    on_cluster,
    wait=wait,
)

pulumi.export("databaseSecret", database.secret_name)
pulumi.export("apiUrl", api.url)
pulumi.export("notesNamespace", notes.namespaces["demo"])

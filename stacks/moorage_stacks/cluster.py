"""The cluster stack: registers what a Decision settled."""

from collections.abc import Sequence

import pulumi
import pulumi_kubernetes as kubernetes

from moorage.config.releases import Release, releases
from moorage.tenancy.shared import OPERATORS_GROUP
from moorage_components import System, SystemArgs
from moorage_components.objects import child_name, register_objects
from moorage_stacks.decision import Decision
from moorage_stacks.freeze import Registered, freeze
from moorage_stacks.urns import PLATFORM_TYPE

# An operator's first start includes pulling its images.
_INSTALL_SECONDS = 300


def register(decision: Decision) -> None:
    cluster, intent = decision.cluster, decision.intent
    wait = 0 if decision.in_sandbox else cluster.spec.wait_seconds
    registered = Registered()
    provider = register_provider(decision)
    operators = _operators([] if decision.in_sandbox else releases(cluster.spec), provider, waits=bool(wait))

    kept = [system for name, system in decision.deployed.systems.items() if decision.stays(name)]
    for group in decision.verdict.shared_groups(cluster.name, kept):
        parent = _platform(group.name, provider)
        register_objects(
            parent,
            group.name,
            group.objects,
            [operators[name] for name in group.operators if name in operators],
            0,
        )
        parent.register_outputs({})
    for name, system in decision.verdict.plan.items():
        if not decision.stays(name) and (environments := system.on(cluster.name)):
            System(
                name,
                SystemArgs(environments),
                pulumi.ResourceOptions(providers=[provider]),
                operators=operators,
                wait=wait,
            )
    freeze(
        decision.state,
        lambda urn: intent.keep_removed or decision.stays(str(urn.system)),
        registered,
        provider,
    )


def register_provider(decision: Decision) -> kubernetes.Provider:
    return kubernetes.Provider(
        "cluster",
        context=decision.cluster.spec.context,
        # Empty, so that no machine's path is saved: the provider then reads KUBECONFIG as kubectl does.
        kubeconfig="",
        # With this constant, no change of context or kubeconfig replaces anything.
        cluster_identifier=decision.identity,
        # Otherwise an edited ConfigMap or Secret is deleted and created again, with all that depends on it.
        enable_config_map_mutable=True,
        enable_secret_mutable=True,
    )


def _platform(name: str, provider: kubernetes.Provider) -> pulumi.ComponentResource:
    return pulumi.ComponentResource(PLATFORM_TYPE, name, None, pulumi.ResourceOptions(providers=[provider]))


def _operators(
    wanted: Sequence[Release], provider: kubernetes.Provider, *, waits: bool
) -> dict[str, pulumi.Resource]:
    if not wanted:
        return {}
    parent = _platform(OPERATORS_GROUP, provider)
    installed: dict[str, pulumi.Resource] = {
        release.name: kubernetes.helm.v3.Release(
            child_name(OPERATORS_GROUP, release.name),
            name=release.name,
            namespace=release.namespace,
            create_namespace=True,
            chart=release.chart,
            version=release.version,
            repository_opts={"repo": release.repository} if release.repository else None,
            values=release.values,
            timeout=_INSTALL_SECONDS,
            skip_await=not waits,
            # Never uninstalled: that can delete its definitions, and every database with them.
            opts=pulumi.ResourceOptions(parent=parent, retain_on_delete=True),
        )
        for release in wanted
    }
    parent.register_outputs({})
    return installed

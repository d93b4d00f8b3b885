"""A RabbitMQ cluster and its vhosts."""

from collections.abc import Iterable, Mapping

from moorage.config.operators import OPERATORS
from moorage.core.models import Json
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, manifest, present
from moorage.core.part import Transition
from moorage.kinds import stateful
from moorage.kinds.rabbitmq.spec import API, CLUSTER_OPERATOR, PORT, TOPOLOGY_OPERATOR, RabbitArgs, pods_of

_PEER_PORTS = (4369, 25672)
# A stream's replicas listen on any of these.
_STREAM_REPLICATION_PORTS = (6000, 6500)
_MANAGEMENT_PORT = 15672
METRICS_PORT = 15692


def cluster(args: RabbitArgs, image: str, labels: Mapping[str, str]) -> Object:
    # Labels reach pods and volumes only through an override.
    labelled = {
        "template": {"metadata": {"labels": dict(labels)}},
        "volumeClaimTemplates": [stateful.claim_template(labels, args.storage, args.storage_class, "persistence")],
    }
    spec = present(
        replicas=args.replicas,
        image=image,
        imagePullSecrets=[{"name": name} for name in args.image_pull_secrets],
        persistence=present(storage=args.storage, storageClassName=args.storage_class),
        resources=args.resources.body(),
        override={"statefulSet": {"spec": labelled}},
    )
    return Object(manifest(API, "RabbitmqCluster", args.name, spec=spec), protected=True, ready_when="AllReplicasReady")


def vhost(args: RabbitArgs, name: str) -> Object:
    spec = {
        "name": name,
        "rabbitmqClusterReference": {"name": args.name},
        "defaultQueueType": "quorum",
        "deletionPolicy": "retain",
    }
    body = manifest(API, "Vhost", f"{args.name}.{name}", spec=spec)
    return Object(body, after=(f"RabbitmqCluster/{args.name}",), ready_when="Ready")


def policy(args: RabbitArgs) -> list[Object]:
    # A fleet always names the operator, and its namespaces deny by default, even while a broker has no clients.
    if not (args.clients or args.operator):
        return []
    operators = (
        given or Peer(pods=OPERATORS[name].pod_labels, outside_systems=True)
        for name, given in ((CLUSTER_OPERATOR, args.operator), (TOPOLOGY_OPERATOR, args.topology_operator))
    )
    own = pods_of(args.name)
    peers = [*(one.on(PORT) for one in args.clients), *(one.on(_MANAGEMENT_PORT) for one in operators)]
    servers = own.but(ports=_PEER_PORTS, port_ranges=(_STREAM_REPLICATION_PORTS,))
    return network_policy(args.name, own.pods, [*peers, servers])


def class_transition(old: Json, args: RabbitArgs) -> Iterable[Transition]:
    """The operator would write a new storage class into its StatefulSet, and Kubernetes would reject every update."""
    kubectl, own = f"kubectl -n {args.namespace}", f"rabbitmqcluster/{args.name}"
    # While it removes its own finalizer, the operator can create the object again, with default settings.
    first = (
        f"`{kubectl} label {own} rabbitmq.com/pauseReconciliation=true`, "
        f"""`{kubectl} patch {own} --type=merge -p '{{"metadata":{{"finalizers":null}}}}'`, """
    )
    return stateful.class_transition(old, args, f"{own} statefulset/{args.name}-server", first)

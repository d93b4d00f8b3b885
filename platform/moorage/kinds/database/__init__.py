"""`type: database`: PostgreSQL on CloudNativePG."""

from collections.abc import Iterable

from moorage.config.operators import OPERATORS
from moorage.core import names
from moorage.core.binding import Binding, from_secret
from moorage.core.models import Json
from moorage.core.network import Peer, network_policy
from moorage.core.objects import Object, Password, manifest, present, secret
from moorage.core.part import Footprint, Requests, Transition
from moorage.kinds.base import Kind
from moorage.kinds.database.spec import IMAGES, DatabaseArgs, DatabaseSettings
from moorage.kinds.remote import external_secret, external_secret_claims
from moorage.kinds.stateful import downgrade, shrinking

__all__ = ["DATABASE", "DatabaseArgs"]

PORT = 5432
_STATUS_PORT = 8000
# CloudNativePG's own default for the database and its owner, so that its clusters can be adopted.
_APP = "app"
_VARIABLES = {
    "DATABASE_URL": "uri",
    "PGHOST": "host",
    "PGPORT": "port",
    "PGDATABASE": "dbname",
    "PGUSER": "user",
    "PGPASSWORD": "password",
}


class DatabaseKind(Kind[DatabaseArgs, DatabaseSettings]):
    name = "database"
    settings = DatabaseSettings
    args = DatabaseArgs
    aliases = dict.fromkeys(("postgres", "postgresql", "db"), "runs PostgreSQL")
    operator = "cloudnative-pg"
    data_crds = ("clusters.postgresql.cnpg.io",)
    sizing_keys = frozenset({"replicas", "storage", "resources"})
    name_limit = 50

    def default_image(self, args: DatabaseArgs) -> str:
        return IMAGES[args.version]

    def build(self, args: DatabaseArgs) -> list[Object]:
        if args.remote:
            return [external_secret(names.app_secret(args.name), args.remote, _VARIABLES.values())]
        credentials = _credentials(args)
        return [self._cluster(args, credentials), credentials, *self._network(args)]

    def offer(self, args: DatabaseArgs, consumer: str) -> Binding:
        return Binding(
            provider=self.selector(args)[names.RESOURCE],
            family=self.name,
            variables=from_secret(names.app_secret(args.name), _VARIABLES),
            revision=args.revision,
            endpoint=None if args.remote else _servers(args).on(PORT),
        )

    def claims(self, args: DatabaseArgs) -> Iterable[tuple[str, str]]:
        if args.remote:
            return external_secret_claims(names.app_secret(args.name))
        return [
            *(
                (kind, args.name)
                for kind in ("Cluster", "NetworkPolicy", "ServiceAccount", "RoleBinding", "PodDisruptionBudget")
            ),
            ("PodDisruptionBudget", f"{args.name}-primary"),
            *(("Service", f"{args.name}-{end}") for end in ("rw", "ro", "r")),
            *(("Secret", f"{args.name}-{end}") for end in ("app", "ca", "server", "replication", "superuser")),
        ]

    def footprint(self, args: DatabaseArgs) -> Footprint | None:
        return None if args.remote else Footprint(args.replicas, args.resources, self.image(args), args.storage)

    def requests_of(self, body: Json) -> Requests | None:
        if body.get("kind") != "Cluster":
            return None
        spec = body["spec"]
        return Requests(int(spec["instances"]), [spec.get("resources", {})], [spec["storage"]["size"]])

    def server_facts(self, args: DatabaseArgs) -> Json:
        return {"version": args.version, "replicas": args.replicas, "storage": args.storage}

    def server_transition(self, old: Json, args: DatabaseArgs) -> Iterable[Transition]:
        yield from downgrade(old["version"], args.version, "PostgreSQL cannot read a newer version's files")
        yield from shrinking(old["storage"], args.storage)
        if args.version > old["version"]:
            yield Transition(
                "version",
                f"the upgrade from {old['version']} to {args.version} stops every server while it runs, "
                "and cannot be undone once it has succeeded; take a backup first",
                "notice",
            )

    def _cluster(self, args: DatabaseArgs, credentials: Object) -> Object:
        spec = {
            "instances": args.replicas,
            "imageName": self.image(args),
            "bootstrap": {"initdb": {"database": _APP, "owner": _APP, "secret": {"name": credentials.name}}},
            "storage": present(size=args.storage, storageClass=args.storage_class),
            # A budget on a single server would block every node drain.
            "enablePDB": args.replicas > 1,
            "inheritedMetadata": {"labels": self.labels(args)},
            **present(
                resources=args.resources.body(),
                imagePullSecrets=[{"name": name} for name in args.image_pull_secrets],
            ),
        }
        body = manifest("postgresql.cnpg.io/v1", "Cluster", args.name, spec=spec)
        return Object(body, protected=True, after=(credentials.key,), ready_when="Ready")

    def _network(self, args: DatabaseArgs) -> list[Object]:
        if not args.clients:
            return []
        operator = args.operator or Peer(pods=OPERATORS["cloudnative-pg"].pod_labels, outside_systems=True)
        servers = _servers(args)
        clients = [client.on(PORT) for client in args.clients]
        return network_policy(
            args.name,
            servers.pods,
            [*clients, servers.on(PORT, _STATUS_PORT), operator.on(PORT, _STATUS_PORT)],
        )


def _servers(args: DatabaseArgs) -> Peer:
    return Peer(pods={"cnpg.io/cluster": args.name})


def _credentials(args: DatabaseArgs) -> Object:
    host = names.service_host(f"{args.name}-rw", args.namespace)
    password = Password("password", args.rotation)
    values = {
        "uri": (f"postgresql://{_APP}:", password, f"@{host}:{PORT}/{_APP}"),
        "host": (host,),
        "port": (str(PORT),),
        "dbname": (_APP,),
        "user": (_APP,),
        "username": (_APP,),
        "password": (password,),
    }
    built = secret(names.app_secret(args.name), values, protected=True, type_="kubernetes.io/basic-auth")
    # The operator then changes the role's password as soon as the Secret changes.
    built.body["metadata"]["labels"] = {"cnpg.io/reload": "true"}
    return built


DATABASE = DatabaseKind()

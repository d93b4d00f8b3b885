"""The route to a resource that anyone may read. It is a separate part, as resource types know no gateways."""

from collections.abc import Iterable

from moorage.core.objects import Object
from moorage.core.part import PartArgs, PartType
from moorage.core.wording import Wording
from moorage.workload.expose.routes import http_route, ingress
from moorage.workload.expose.spec import Gateway, Route


class PublicReadsArgs(PartArgs):
    route: Route
    service: str
    port: int
    gateway: Gateway | None = None
    # An Ingress cannot tell methods apart, so there the server's own rights are all that refuses a write.
    ingress_class: str | None = None


class PublicReadsType(PartType[PublicReadsArgs]):
    name = "public-reads"
    label = None
    wording = Wording(has_main_object=False)

    def build(self, args: PublicReadsArgs) -> list[Object]:
        if args.gateway:
            built = http_route(args.name, [args.route], args.gateway, args.service, args.port, ("GET", "HEAD"))
            # The path itself leads nowhere: there, SeaweedFS lists unfinished uploads to anyone who may read.
            root = args.route.path.rstrip("/")
            itself = [{"path": {"type": "Exact", "value": path}} for path in (root, f"{root}/") if path]
            built.body["spec"]["rules"].append({"matches": itself})
            return [built]
        return [ingress(args.name, [args.route], args.ingress_class, args.service, args.port)]

    def claims(self, args: PublicReadsArgs) -> Iterable[tuple[str, str]]:
        return [("HTTPRoute" if args.gateway else "Ingress", args.name)]

    def served(self, args: PublicReadsArgs) -> list[tuple[str, str]]:
        return [(args.route.hostname, args.route.path)]

    def operators(self, args: PublicReadsArgs) -> tuple[str, ...]:
        return ("envoy-gateway",)


PUBLIC_READS = PublicReadsType()

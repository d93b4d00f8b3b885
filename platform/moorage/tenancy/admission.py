"""The cluster's admission policies. They hold against kubectl too, where Pulumi's guards cannot."""

import json
from collections.abc import Sequence

from moorage.core import names
from moorage.core.models import Json
from moorage.core.objects import Object, manifest
from moorage.tenancy.environment import ANY_REGISTRY

_API = "admissionregistration.k8s.io/v1"

_POD = (
    "request.kind.kind == 'Pod' ? dyn(object).spec : request.kind.kind == 'CronJob' "
    "? dyn(object).spec.jobTemplate.spec.template.spec : dyn(object).spec.template.spec"
)
# The same rule as names.qualified_image.
_IMAGES = (
    "(variables.pod.containers + variables.pod.?initContainers.orValue([])).map(c, string(c.image)).map(i, "
    "!i.contains('/') ? 'docker.io/library/' + i : i.matches('^([^/]*[.:][^/]*|localhost)/') ? i : 'docker.io/' + i)"
)
_HAS_CONTROLLER = "oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false))"
_REGISTRIES = f"namespaceObject.metadata.?annotations[?'{names.REGISTRIES}'].orValue('').split(',')"


def deletion_guard(cluster: str, data_crds: Sequence[str], *, protected: bool) -> list[Object]:
    """Refuses to delete what carries the protected label, or a definition that would take it along."""
    labelled = {"matchLabels": {names.PROTECTED: "true", names.CLUSTER: cluster}}
    steps = "Moorage deletes it once `deletions` in policy.yaml allows that."
    objects = _policy(
        f"moorage-{cluster}-protect",
        {
            "resourceRules": [_rule(["*"], ["*"], ["DELETE"])],
            # Kubernetes copies a Service's labels to its Endpoints, and gives those no owner.
            "excludeResourceRules": [_rule([""], ["endpoints"], ["DELETE"])],
            "objectSelector": labelled,
        },
        # An operator may copy the label to what it makes, and must still be able to delete that.
        matchConditions=[{"name": "has-no-controller", "expression": f"!{_HAS_CONTROLLER}"}],
        validations=[_denial("false", f"This holds data, or the way to it. {steps}")],
    )
    definitions = _rule(["apiextensions.k8s.io"], ["customresourcedefinitions"], ["DELETE"])
    objects += _policy(
        f"moorage-{cluster}-protect-definitions",
        {"resourceRules": [definitions]},
        validations=[
            _denial(
                f"!(oldObject.metadata.name in {json.dumps(sorted(data_crds))})",
                "Deleting this definition would delete every object of its kind, and their data.",
            )
        ],
    )
    return [Object(built.body, protected=protected, after=built.after) for built in objects]


def image_rules(cluster: str) -> list[Object]:
    """What `moorage check` says of images, for pods that do not come from the registry."""
    writes = ["CREATE", "UPDATE"]
    name = f"moorage-{cluster}-images"
    policy, _ = _policy(
        name,
        {
            "resourceRules": [
                _rule([""], ["pods"], writes),
                _rule(["apps"], ["deployments", "statefulsets", "daemonsets", "replicasets"], writes),
                _rule(["batch"], ["jobs", "cronjobs"], writes),
            ]
        },
        matchConditions=[
            # What a controller or an operator makes was judged through its owner.
            {"name": "has-no-owner", "expression": "!has(object.metadata.ownerReferences)"},
            # Otherwise an object that broke a newer rule could not even be deleted.
            {
                "name": "spec-changes",
                "expression": "oldObject == null || dyn(object).spec != dyn(oldObject).spec",
            },
        ],
        variables=[
            {"name": "pod", "expression": _POD},
            {"name": "images", "expression": _IMAGES},
            {"name": "registries", "expression": _REGISTRIES},
        ],
        validations=[
            _denial(
                "variables.images.all(i, i.contains('@') || (i.matches(':[^/]+$') && !i.endsWith(':latest')))",
                "An image must be pinned to a version or a digest, not to latest.",
            ),
            _denial(
                f"'{ANY_REGISTRY}' in variables.registries || variables.images.all(i, variables.registries.exists("
                "r, r != '' && ['/', ':', '@'].exists(end, i.startsWith(r + end))))",
                f"An image is from a registry that policy.yaml does not allow; see the namespace's {names.REGISTRIES}.",
            ),
        ],
    )
    modes = {"enforce": ["Deny"], "audit": ["Warn", "Audit"]}
    return [
        policy,
        *(
            _binding(f"{name}-{mode}", policy, actions, {names.CLUSTER: cluster, names.POLICY: mode})
            for mode, actions in modes.items()
        ),
    ]


def _policy(name: str, constraints: Json, **rules: list[Json]) -> list[Object]:
    spec = {"failurePolicy": "Fail", "matchConstraints": constraints, **rules}
    policy = Object(manifest(_API, "ValidatingAdmissionPolicy", name, spec=spec))
    return [policy, _binding(name, policy, ["Deny"])]


def _binding(name: str, policy: Object, actions: list[str], namespaces: dict[str, str] | None = None) -> Object:
    spec: Json = {"policyName": policy.name, "validationActions": actions}
    if namespaces:
        spec["matchResources"] = {"namespaceSelector": {"matchLabels": namespaces}}
    return Object(manifest(_API, "ValidatingAdmissionPolicyBinding", name, spec=spec), after=(policy.key,))


def _rule(groups: list[str], resources: list[str], operations: list[str]) -> Json:
    return {"apiGroups": groups, "apiVersions": ["*"], "resources": resources, "operations": operations}


def _denial(expression: str, message: str) -> Json:
    # A preview's dry run passes over Forbidden. It must: the run may be about to change the rule itself.
    return {"expression": expression, "message": message, "reason": "Forbidden"}

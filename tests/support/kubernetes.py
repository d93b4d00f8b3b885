"""Models of what Kubernetes does with our objects, written from its documentation."""

import re


def expand(text, variables):
    """The kubelet's $(NAME) and $$."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda match: "$" if match[0] == "$$" else variables.get(match[1], match[0]),
        text,
    )


def container_variables(container, read_secret, pod_name="pod"):
    variables = {}
    for entry in container.get("env", []):
        source = entry.get("valueFrom", {})
        if reference := source.get("secretKeyRef"):
            variables[entry["name"]] = read_secret(reference["name"])[reference["key"]]
        elif source:
            assert source["fieldRef"]["fieldPath"] == "metadata.name"
            variables[entry["name"]] = pod_name
        else:
            variables[entry["name"]] = expand(entry.get("value", ""), variables)
    return variables


def selects(selector, labels):
    absent = [term["key"] for term in selector.get("matchExpressions", []) if term["operator"] == "DoesNotExist"]
    assert len(absent) == len(selector.get("matchExpressions", []))
    return selector.get("matchLabels", {}).items() <= labels.items() and not any(key in labels for key in absent)


def covers(ports, number, protocol):
    return protocol == ports.get("protocol", "TCP") and ports["port"] <= number <= ports.get("endPort", ports["port"])


class Network:
    """A pod is a (namespace, labels) pair."""

    def __init__(self, bodies):
        self.policies = [one for one in bodies if one["kind"] == "NetworkPolicy"]
        self.namespaces = {
            one["metadata"]["name"]: one["metadata"]["labels"] for one in bodies if one["kind"] == "Namespace"
        }
        self.pods = {}
        for one in bodies:
            key = (one["metadata"].get("namespace"), one["metadata"]["name"])
            if one["kind"] in ("Deployment", "StatefulSet"):
                self.pods[key] = (key[0], one["spec"]["template"]["metadata"]["labels"])
            elif one["kind"] == "Cluster":
                self.pods[key] = (
                    key[0],
                    {**one["spec"]["inheritedMetadata"]["labels"], "cnpg.io/cluster": key[1]},
                )

    def connects(self, source, target, port, protocol="TCP"):
        port = (port, protocol)
        return self._allows("Egress", "to", source, target, port) and self._allows(
            "Ingress", "from", target, source, port
        )

    def _allows(self, direction, peers, own, other, port):
        policies = [
            policy["spec"]
            for policy in self.policies
            if policy["metadata"]["namespace"] == own[0]
            and direction in policy["spec"]["policyTypes"]
            and selects(policy["spec"]["podSelector"], own[1])
        ]
        return not policies or any(
            (not rule.get("ports") or any(covers(one, *port) for one in rule["ports"]))
            and (not rule.get(peers) or any(self._is_peer(peer, own[0], other) for peer in rule[peers]))
            for spec in policies
            for rule in spec.get(direction.lower(), [])
        )

    def _is_peer(self, peer, home, pod):
        namespace, labels = pod
        if "ipBlock" in peer:
            return False
        namespace_labels = {**self.namespaces.get(namespace, {}), "kubernetes.io/metadata.name": namespace}
        in_namespace = (
            selects(peer["namespaceSelector"], namespace_labels) if "namespaceSelector" in peer else namespace == home
        )
        return in_namespace and selects(peer.get("podSelector", {}), labels)

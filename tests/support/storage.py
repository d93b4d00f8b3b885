"""A cluster in memory with claims, volumes, StatefulSets and a Velero. tests/node/long runs the real ones."""

import copy
import itertools
import json

from moorage.source.programs import ProgramFailed
from moorage.workload.raw.shapes import mounted_claims
from moorage_stacks.kube import Kube, key_of

CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
NAMESPACE = "shop-dev"


class Killed(BaseException):
    pass


def merge(body, patch):
    for key, value in patch.items():
        if key == "$deleteFromPrimitiveList/finalizers":
            body["finalizers"] = [one for one in body["finalizers"] if one not in value]
        elif isinstance(value, dict):
            merge(body.setdefault(key, {}), value)
        elif value is None:
            body.pop(key, None)
        else:
            body[key] = value


def matches(body, selector):
    labels = body["metadata"].get("labels", {})
    return all(
        labels.get(key[:-1]) != value if key.endswith("!") else key in labels and value in ("", labels[key])
        for key, _, value in (term.partition("=") for term in selector.split(",") if term)
    )


class Storage:
    """Controllers act after every call. Of the pods that are stopping, one ends each time."""

    def __init__(self):
        self.objects, self.uids, self.executed = {}, itertools.count(), []
        # By volume: its content. And, by snapshot: what Velero has.
        self.data, self.snapshots, self.secrets = {}, {}, []
        self.writes_left, self.is_administrator, self.copy_phase, self.starts = None, True, "Completed", True
        # Each set of contents that pods have had mounted at one time.
        self.met = set()
        self.kube = type("InMemory", (Kube,), {"run": lambda _, *words, stdin="": self.run(words, stdin)})("test")

    def add(self, kind, name, namespace=NAMESPACE, metadata=None, **fields):
        place = {"namespace": namespace} if namespace else {}
        metadata = {"name": name, **place, **(metadata or {}), "uid": f"uid{next(self.uids)}"}
        body = copy.deepcopy({"apiVersion": "v1", "kind": kind, **fields, "metadata": metadata})
        self.objects[key_of(body)] = body
        return body

    def all(self, kind):
        return {name: body for (own, _, name), body in self.objects.items() if own == kind}

    def contents(self):
        return {name: self.data.get(claim["spec"].get("volumeName")) for name, claim in self.all(CLAIM).items()}

    def write(self, text, claims):
        self.data |= {self.all(CLAIM)[name]["spec"]["volumeName"]: text for name in claims}

    def back_up(self, name, claims, phase="Completed"):
        backup = self.add("Backup", name, "velero", spec={"storageLocation": NAMESPACE}, status={"phase": phase})
        self.secrets = copy.deepcopy(list(self.all("Secret").values()))
        for claim in claims:
            self.snapshots[name + claim] = self.contents().get(claim)
            metadata = {
                "labels": {"velero.io/backup-uid": backup["metadata"]["uid"]},
                "annotations": {"velero.io/pvc-name": claim},
            }
            status = {"phase": "Completed", "snapshotID": name + claim}
            self.add("PodVolumeBackup", name + claim, "velero", metadata, spec={"pod": {"name": claim}}, status=status)
        return backup

    def run(self, words, stdin):
        verb, options = words[0], dict(word[2:].partition("=")[::2] for word in words if word.startswith("--"))
        given = json.loads(stdin) if stdin else {}
        if verb == "auth" and not self.is_administrator:
            raise ProgramFailed("kubectl", "no")
        if verb not in ("get", "auth") and self.writes_left is not None:
            if not self.writes_left:
                raise Killed
            self.writes_left -= 1
        found = [
            self.objects[key] for one in given.get("items", [given]) if one and (key := key_of(one)) in self.objects
        ]
        if verb == "get" and not given:
            resource = next(word for word in words[1:] if not word.startswith("--")).lower().partition(".")[0]
            own = (
                body for body in self.objects.values() if resource in (body["kind"].lower() + end for end in ("", "s"))
            )
            found = [body for body in own if matches(body, options.get("selector", ""))]
        elif verb == "create":
            found = self.add(name=given["metadata"]["name"], namespace=None, **given)
        elif verb == "patch" and options["type"] == "json":
            found[0]["metadata"]["managedFields"] = json.loads(options["patch"])[0]["value"]
        elif verb == "patch":
            merge(found[0], json.loads(options["patch"]))
        elif verb == "delete":
            for body in found:
                assert "moorage.dev/protected" not in body["metadata"].get("labels", {})
                body["metadata"]["deletionTimestamp"] = "now"
        elif verb == "exec":
            self.executed.append(words[2])
        answer = json.dumps(found if verb == "create" else {"items": found})
        self.settle()
        return answer

    def settle(self):
        for step in (self._collect, self._start_pods, self._bind, self._copy):
            step()
        pods = self.all("Pod").values()
        serving = (pod for pod in pods if "initContainers" not in pod["spec"])
        self.met.add(frozenset(self.contents()[claim] for pod in serving for claim in mounted_claims(pod)))

    def _collect(self):
        uids = {body["metadata"]["uid"] for body in self.objects.values()}
        mounted = {claim for pod in self.all("Pod").values() for claim in mounted_claims(pod)}
        stopping = [name for name, pod in self.all("Pod").items() if "deletionTimestamp" in pod["metadata"]]
        for (kind, _, name), body in list(self.objects.items()):
            metadata = body["metadata"]
            is_orphan = any(owner["uid"] not in uids for owner in metadata.get("ownerReferences", []))
            is_held = metadata.get("finalizers") or name in {CLAIM: mounted, "Pod": stopping[1:]}.get(kind, ())
            is_released = kind == VOLUME and body["spec"]["claimRef"].get("uid") not in {None, *uids}
            if is_released and body["spec"]["persistentVolumeReclaimPolicy"] == "Delete":
                del self.objects[key_of(body)], self.data[name]
            elif (is_orphan or "deletionTimestamp" in metadata) and not is_held:
                del self.objects[key_of(body)]

    def _start_pods(self):
        for name, body in self.all("StatefulSet").items():
            for pod in (f"{name}-{index}" for index in range(body["spec"]["replicas"])):
                templates = body["spec"].get("volumeClaimTemplates", [])
                own = {f"{one['metadata']['name']}-{pod}": one for one in templates}
                for claim in own.keys() - self.all(CLAIM).keys():
                    self.add(
                        CLAIM, claim, metadata={"labels": own[claim]["metadata"]["labels"]}, spec=own[claim]["spec"]
                    )
                template = body["spec"]["template"]
                claims = [*own, *mounted_claims(template)]
                usable = {key for key, one in self.all(CLAIM).items() if "deletionTimestamp" not in one["metadata"]}
                if pod not in self.all("Pod") and usable.issuperset(claims):
                    volumes = [{"persistentVolumeClaim": {"claimName": claim}} for claim in claims]
                    status = {"conditions": [{"type": "Ready", "status": str(self.starts)}]}
                    spec = {"nodeName": "node", "volumes": volumes}
                    self.add("Pod", pod, metadata=template["metadata"], spec=spec, status=status)

    def _bind(self):
        for name, claim in self.all(CLAIM).items():
            if "status" in claim:
                continue
            reference = {"namespace": NAMESPACE, "name": name}
            reserved = (one for one in self.all(VOLUME).values() if one["spec"]["claimRef"] == reference)
            spec = {"claimRef": reference, "persistentVolumeReclaimPolicy": "Delete"}
            volume = next(reserved, None) or self.add(VOLUME, f"pv{next(self.uids)}", None, spec=spec)
            volume["spec"]["claimRef"]["uid"] = claim["metadata"]["uid"]
            merge(claim, {"spec": {"volumeName": volume["metadata"]["name"]}, "status": {"phase": "Bound"}})
            self.data.setdefault(volume["metadata"]["name"], "")

    def _copy(self):
        for request in (one for one in self.all("PodVolumeRestore").values() if "status" not in one):
            pod = self.all("Pod")[request["spec"]["pod"]["name"]]
            (volume,) = (one for one in pod["spec"]["volumes"] if one["name"] == request["spec"]["volume"])
            self.write(self.snapshots[request["spec"]["snapshotID"]], [volume["persistentVolumeClaim"]["claimName"]])
            request["status"] = {"phase": self.copy_phase, "message": "the store is gone"}
        for restore in (one for one in self.all("Restore").values() if "status" not in one):
            (rule,) = json.loads(self.all("ConfigMap")[restore["metadata"]["name"]]["data"]["rules"])[
                "resourceModifierRules"
            ]
            for secret in copy.deepcopy(self.secrets):
                for patch in rule["mergePatches"]:
                    merge(secret, json.loads(patch["patchData"]))
                self.add(name=secret["metadata"]["name"], **secret)
            restore["status"] = {"phase": "Completed"}

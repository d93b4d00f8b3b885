"""Runs an applied pod's one container as a local process. Only addresses and paths are rewritten."""

import re
import socket
import subprocess
import time

from moorage.source.programs import search_path
from moorage_ops.sandbox.processes import LOOPBACK, free_ports
from support.kubernetes import container_variables, expand


class Host:
    """Gives every (cluster host, port) a free port on loopback."""

    def __init__(self, live, system, folder):
        self.live, self.system, self.folder = live, system, folder
        self.ports, self.processes = {}, {}

    def port(self, pod, number):
        return self.ports.setdefault((pod, int(number)), free_ports(1)[0])

    def local(self, text):
        """A Service stands for its first pod."""

        def address(match):
            pod = match[1].split(".")[0] if "." in match[1] else f"{match[1]}-0"
            return f"{LOOPBACK}:{self.port(pod, match[2])}"

        return re.sub(rf"([-a-z0-9.]+)\.{self.live.namespace(self.system)}\.svc:(\d+)", address, text)

    def variables(self, kind, name, pod="pod"):
        container = self.pod_spec(kind, name)["containers"][0]
        given = container_variables(container, lambda secret: self.live.secret(self.system, secret), pod)
        return {key: self.local(value) for key, value in given.items()}

    def pod_spec(self, kind, name):
        return self.live.get(self.system, kind, name)["spec"]["template"]["spec"]

    def start(self, name, index, adapt, ready_port):
        """`adapt(pod, args)` returns the command, bound to loopback."""
        pod, spec = f"{name}-{index}", self.pod_spec("statefulset", name)
        container, env = spec["containers"][0], self.variables("statefulset", name, pod)
        mounts = {mount["mountPath"]: self.folder / pod / mount["name"] for mount in container["volumeMounts"]}
        for folder in mounts.values():
            folder.mkdir(parents=True, exist_ok=True)

        def moved(text):
            return re.sub("|".join(f'{path}(?=/|"|$)' for path in mounts), lambda match: str(mounts[match[0]]), text)

        for volume in spec.get("volumes", []):
            if "configMap" in volume:
                for file, text in self.live.get(self.system, "configmap", volume["configMap"]["name"])["data"].items():
                    (self.folder / pod / volume["name"] / file).write_text(moved(text))
        command = adapt(pod, [moved(expand(word, env)) for word in container["args"]])
        log = self.folder / f"{pod}.log"
        with log.open("w") as output:
            self.processes[pod] = subprocess.Popen(
                command, env={**env, "PATH": search_path()}, stdout=output, stderr=output
            )
        while not listens(self.port(pod, ready_port)):
            assert self.processes[pod].poll() is None, log.read_text()
            time.sleep(0.05)

    def stop(self, *pods):
        for pod in pods or list(self.processes):
            process = self.processes.pop(pod)
            process.terminate()
            process.wait(timeout=30)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0

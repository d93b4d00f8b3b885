"""The files and command lines of the node's servers."""

import json
import secrets
import subprocess
import sys

NODE_NAME, CONTEXT, BRIDGE = "node", "dev", "cni0"
# These addresses exist only in the node's network namespace.
NODE_IP, PODS = "10.244.0.1", "10.244.0.0/24"
API_IP, DNS_IP, SERVICES = "10.96.0.1", "10.96.0.10", "10.96.0.0/16"
PAUSE_IMAGE = "local.test/pause:1"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"

_ETCD = "http://127.0.0.1:2379"


def certificate(folder, name, *names, signed_by=None):
    """Writes NAME.crt and NAME.key. `names` are like DNS:example.test."""
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "30", "-subj", f"/CN={name}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
    if signed_by:
        command += ["-CA", f"{signed_by}.crt", "-CAkey", f"{signed_by}.key", "-addext", "basicConstraints=CA:FALSE"]
    if names:
        command += ["-addext", f"subjectAltName={','.join(names)}"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def write_files(folder, cni_programs):
    certificate(folder, "ca")
    hosts = (f"DNS:kubernetes{end}" for end in ("", ".default", ".default.svc", ".default.svc.cluster.local"))
    certificate(folder, "api", f"IP:{NODE_IP}", f"IP:{API_IP}", *hosts, signed_by="ca")
    token = secrets.token_hex(16)
    files = {
        "tokens.csv": f"{token},admin,1,system:masters\n",
        "kubeconfig": json.dumps(_kubeconfig(folder, token)),
        "kubelet.json": json.dumps(_kubelet(folder)),
        "resolv.conf": "",
        "cni/pods.conflist": json.dumps(_pod_network()),
        "containerd.toml": _containerd(folder, cni_programs),
    }
    for name in ("cni", "logs"):
        (folder / name).mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)


def _kubeconfig(folder, token):
    server = {"server": f"https://{NODE_IP}:6443", "certificate-authority": f"{folder}/ca.crt"}
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": NODE_NAME, "cluster": server}],
        "users": [{"name": "admin", "user": {"token": token}}],
        "contexts": [{"name": CONTEXT, "context": {"cluster": NODE_NAME, "user": "admin"}}],
        "current-context": CONTEXT,
    }


def _kubelet(folder):
    never = ("memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available")
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "authentication": {"x509": {"clientCAFile": f"{folder}/ca.crt"}},
        "authorization": {"mode": "AlwaysAllow"},
        "clusterDNS": [DNS_IP],
        "clusterDomain": "cluster.local",
        "resolvConf": f"{folder}/resolv.conf",
        "volumePluginDir": f"{folder}/flex",
        # The host is taken as it is.
        "cgroupDriver": "cgroupfs",
        "failCgroupV1": False,
        "failSwapOn": False,
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "evictionHard": dict.fromkeys(never, "0%"),
        # No image could be pulled again.
        "imageGCHighThresholdPercent": 100,
    }


def _pod_network():
    addresses = {"type": "host-local", "ranges": [[{"subnet": PODS}]], "routes": [{"dst": "0.0.0.0/0"}]}
    bridge = {"type": "bridge", "bridge": BRIDGE, "isGateway": True, "hairpinMode": True, "ipam": addresses}
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def _containerd(folder, cni_programs):
    unused = [f"io.containerd.snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "zfs")]
    return f"""\
version = 2
# The last would write to the host's /opt.
disabled_plugins = {json.dumps([*unused, "io.containerd.internal.v1.opt"])}

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE_IMAGE}"
disable_apparmor = true
# Root in a container may not lower a score.
restrict_oom_score_adj = true
cni = {{ bin_dir = "{cni_programs}", conf_dir = "{folder}/cni" }}
"""


def _flags(program, **values):
    return [program, *(f"--{name.replace('_', '-')}={value}" for name, value in values.items())]


def first_servers(folder):
    ca, certificate_file, key = (f"{folder}/{name}" for name in ("ca.crt", "api.crt", "api.key"))
    return {
        "containerd": _flags("containerd", config=f"{folder}/containerd.toml"),
        "etcd": _flags(
            "etcd",
            data_dir=f"{folder}/etcd",
            listen_client_urls=_ETCD,
            advertise_client_urls=_ETCD,
            unsafe_no_fsync="true",
        ),
        "api-server": _flags(
            "kube-apiserver",
            etcd_servers=_ETCD,
            advertise_address=NODE_IP,
            service_cluster_ip_range=SERVICES,
            tls_cert_file=certificate_file,
            tls_private_key_file=key,
            token_auth_file=f"{folder}/tokens.csv",
            client_ca_file=ca,
            authorization_mode="RBAC",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            service_account_issuer="https://kubernetes.default.svc",
            kubelet_client_certificate=certificate_file,
            kubelet_client_key=key,
            kubelet_preferred_address_types="InternalIP",
            # For the APIs that metrics-server and KEDA add.
            proxy_client_cert_file=certificate_file,
            proxy_client_key_file=key,
            requestheader_client_ca_file=ca,
            requestheader_username_headers="X-Remote-User",
            requestheader_group_headers="X-Remote-Group",
            requestheader_extra_headers_prefix="X-Remote-Extra-",
        ),
    }


def clients(folder):
    kubeconfig = f"{folder}/kubeconfig"
    alone = {"kubeconfig": kubeconfig, "secure_port": 0, "leader_elect": "false"}
    return {
        "controller-manager": _flags(
            "kube-controller-manager",
            **alone,
            root_ca_file=f"{folder}/ca.crt",
            service_account_private_key_file=f"{folder}/api.key",
            flex_volume_plugin_dir=f"{folder}/flex",
            kube_api_qps=200,
            kube_api_burst=400,
        ),
        "scheduler": _flags("kube-scheduler", **alone),
        "kubelet": _flags("kubelet", kubeconfig=kubeconfig, config=f"{folder}/kubelet.json", node_ip=NODE_IP),
        "volumes": [sys.executable, "-m", "node.rig.volumes"],
    }


def network_clients(folder):
    """They need the Node object."""
    kubeconfig = f"{folder}/kubeconfig"
    return {
        "kube-proxy": _flags(
            "kube-proxy",
            kubeconfig=kubeconfig,
            cluster_cidr=PODS,
            # These would be settings of the host.
            conntrack_max_per_core=0,
            conntrack_tcp_timeout_established=0,
            conntrack_tcp_timeout_close_wait=0,
            oom_score_adj=0,
        ),
        "network-policy": _flags("network-policy", kubeconfig=kubeconfig, service_cluster_ip_range=SERVICES),
    }

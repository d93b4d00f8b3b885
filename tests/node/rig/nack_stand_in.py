"""Stands in for NACK, in a pod with its labels: makes each Stream and Consumer on its server, and reports that."""

import asyncio
import base64
import datetime
import json
import ssl
import urllib.request
from pathlib import Path

import nats

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
GROUP = "apis/jetstream.nats.io/v1beta2"


def api(path, patch=None):
    request = urllib.request.Request(
        f"https://kubernetes.default.svc/{path}",
        data=patch and json.dumps(patch).encode(),
        method="PATCH" if patch else "GET",
        headers={
            "Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}",
            "Content-Type": "application/merge-patch+json",
        },
    )
    with urllib.request.urlopen(request, context=ssl.create_default_context(cafile=ACCOUNT / "ca.crt")) as response:
        return json.load(response)


async def make(plural, namespace, spec):
    account = api(f"{GROUP}/namespaces/{namespace}/accounts/{spec['account']}")["spec"]
    data = api(f"api/v1/namespaces/{namespace}/secrets/{account['user']['secret']['name']}")["data"]
    login = {key: base64.b64decode(data[account["user"][key]]).decode() for key in ("user", "password")}
    async with await nats.connect(account["servers"], **login) as connection:
        server = connection.jetstream()
        if plural == "streams":
            keys = {key: spec[key] for key in ("name", "subjects", "storage", "retention", "discard")}
            await server.add_stream(**keys, num_replicas=spec["replicas"])
        else:
            await server.add_consumer(
                spec["streamName"], durable_name=spec["durableName"], ack_policy=spec["ackPolicy"]
            )


async def reconcile(plural, body):
    metadata = body["metadata"]
    if plural != "accounts":
        await make(plural, metadata["namespace"], body["spec"])
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    ready = {"type": "Ready", "status": "True", "reason": "Created", "message": "", "lastTransitionTime": now}
    status = {"observedGeneration": metadata["generation"], "conditions": [ready]}
    api(f"{GROUP}/namespaces/{metadata['namespace']}/{plural}/{metadata['name']}/status", {"status": status})


async def main():
    while True:
        for plural in ("accounts", "streams", "consumers"):
            for body in api(f"{GROUP}/{plural}")["items"]:
                if body.get("status", {}).get("observedGeneration") != body["metadata"]["generation"]:
                    try:
                        await asyncio.wait_for(reconcile(plural, body), 10)
                    except Exception as error:
                        print(body["metadata"]["name"], repr(error), flush=True)
        await asyncio.sleep(2)


if __name__ == "__main__":
    asyncio.run(main())

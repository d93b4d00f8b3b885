"""What the scenarios do from inside a pod: client.py COMMAND ARGUMENT... It prints JSON."""

import http.client
import itertools
import json
import os
import socket
import ssl
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode, urlsplit


def get(url, host=None):
    """`host` is the name to ask for, where the URL has only an address."""
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=15)
    try:
        if parts.scheme == "https":
            # The scenarios' hosts are made up, so no certificate is theirs.
            plain = socket.create_connection((parts.hostname, parts.port or 443), 15)
            connection.sock = ssl._create_unverified_context().wrap_socket(plain, server_hostname=host)
        connection.request("GET", f"{parts.path or '/'}?{parts.query}", headers={"Host": host or parts.netloc})
        response = connection.getresponse()
        return [response.status, response.read().decode()]
    except (OSError, http.client.HTTPException) as error:
        return [0, repr(error)]
    finally:
        connection.close()


def dial(*addresses):
    """Those that take a connection. A name that does not resolve is an error, not a refusal."""

    def is_open(address):
        host, port = address.split(":")
        resolved = socket.gethostbyname(host)
        with socket.socket() as connection:
            connection.settimeout(3)
            return connection.connect_ex((resolved, int(port))) == 0

    with ThreadPoolExecutor(len(addresses)) as pool:
        return list(itertools.compress(addresses, pool.map(is_open, addresses)))


def write_rows(url):
    """Prints a line for each try, with the row's number, and the answers to a visit and to the write."""
    for number in itertools.count(1):
        query = urlencode({"q": f"insert into rows (number) values ({number})"})
        print(json.dumps([number, get(url), get(f"{url}/sql?{query}")]), flush=True)
        time.sleep(0.3)


def query(text):
    from server import sql

    return sql(text)


def work():
    """Takes entries off the cache's list `jobs`."""
    import redis

    cache = redis.from_url(os.environ["REDIS_URL"])
    while True:
        if cache.lpop("jobs") is None:
            time.sleep(1)


if __name__ == "__main__":
    command = {"get": get, "dial": dial, "write-rows": write_rows, "sql": query, "work": work}[sys.argv[1]]
    print(json.dumps(command(*sys.argv[2:]), default=str))

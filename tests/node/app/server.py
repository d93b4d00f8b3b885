"""The scenarios' app. It finds what it uses by its variables alone, and answers in JSON.

/sql?q=QUERY    the rows of a query           /cache          counts a visit in the cache
/publish?m=M    publishes an event            /next           takes the next event
/metrics        1 if FAULTY is set            anything else   its version
"""

import asyncio
import json
import os
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

ENV = os.environ


def sql(q):
    import pg8000.native

    url = urlsplit(ENV["DATABASE_URL"])
    place = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
    with pg8000.native.Connection(url.username, password=url.password, timeout=10, **place) as connection:
        return connection.run(q)


def cache():
    import redis

    return redis.from_url(ENV["REDIS_URL"], socket_timeout=10).incr("visits")


def with_stream(use):
    import nats

    async def connected():
        login = {"user": ENV["NATS_USER"], "password": ENV["NATS_PASSWORD"], "inbox_prefix": ENV["NATS_INBOX_PREFIX"]}
        async with await nats.connect(ENV["NATS_URL"], max_reconnect_attempts=2, **login) as connection:
            return await use(connection.jetstream())

    return asyncio.run(connected())


def publish(m):
    subject = ENV["EVENTS_PLACED_SUBJECT_PREFIX"] + ".test"
    return with_stream(lambda stream: stream.publish(subject, m.encode())).seq


def take_next():
    async def take(stream):
        consumer = await stream.pull_subscribe_bind(ENV["EVENTS_PLACED_CONSUMER"], ENV["EVENTS_PLACED_STREAM"])
        (message,) = await consumer.fetch(1)
        await message.ack()
        return message.data.decode()

    return with_stream(take)


ANSWERS = {"/sql": sql, "/cache": cache, "/publish": publish, "/next": take_next}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/metrics":
            return self.answer(200, f"app_faulty {int('FAULTY' in ENV)}", "text/plain; version=0.0.4")
        try:
            result = ANSWERS[url.path](**dict(parse_qsl(url.query))) if url.path in ANSWERS else ENV["APP_VERSION"]
        except Exception as error:
            return self.answer(503, json.dumps(repr(error)))
        return self.answer(200, json.dumps(result, default=str))

    def answer(self, status, text, content_type="application/json"):
        body = f"{text}\n".encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    ThreadingHTTPServer(("", int(ENV.get("PORT", 8080))), Handler).serve_forever()

"""Runs one of the outside programs that Ciranda is tested against, on a free loopback port.

Prints the port, and then a line of JSON for each mail or webhook. Ends when its input closes.

    serve.py stripe
    serve.py smtp plain|starttls|tls CERTIFICATE KEY USER PASSWORD
    serve.py smtputf8
    serve.py webhooks SECRET
"""

import asyncio
import email
import email.policy
import json
import socket
import ssl
import sys

from aiohttp import web
from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword
from localstripe import resources, server
from standardwebhooks import Webhook, WebhookVerificationError


def report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


async def serve_http(app: web.Application, listener: socket.socket) -> None:
    runner = web.AppRunner(app)
    await runner.setup()
    await web.SockSite(runner, listener).start()


async def stripe(listener: socket.socket) -> None:
    # Every instance would otherwise write one fixed temporary file.
    resources.Store.dump_to_disk = lambda _: None
    await serve_http(server.app, listener)


async def webhooks(listener: socket.socket, secret: str) -> None:
    async def receive(request: web.Request) -> web.Response:
        try:
            event = Webhook(secret).verify(await request.read(), dict(request.headers))
        except WebhookVerificationError:
            return web.Response(status=401)
        report(id=event["id"], type=event["type"])
        return web.Response(status=204)

    app = web.Application()
    app.router.add_post("/", receive)
    await serve_http(app, listener)


class Inbox:
    async def handle_DATA(self, _server: SMTP, _session: object, envelope: Envelope) -> str:
        mail = email.message_from_bytes(envelope.original_content or b"", policy=email.policy.SMTP)
        bodies = {part.get_content_subtype(): part.get_content() for part in mail.iter_parts()}
        report(to=envelope.rcpt_tos, subject=mail["Subject"], **bodies)
        return "250 ok"


async def smtp(
    listener: socket.socket, mode: str, certificate: str, key: str, user: str, password: str
) -> None:
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, key)
    login = LoginPassword(user.encode(), password.encode())

    def session() -> SMTP:
        return SMTP(
            Inbox(),
            hostname="localhost",
            tls_context=tls if mode == "starttls" else None,
            require_starttls=mode == "starttls",
            auth_required=mode != "plain",
            # aiosmtpd counts only STARTTLS as TLS.
            auth_require_tls=mode != "tls",
            authenticator=lambda *given: AuthResult(success=given[-1] == login, handled=False),
        )

    loop = asyncio.get_running_loop()
    await loop.create_server(session, sock=listener, ssl=tls if mode == "tls" else None)


async def smtputf8(listener: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    await loop.create_server(lambda: SMTP(Inbox(), hostname="localhost", enable_SMTPUTF8=True), sock=listener)


async def main(program: str, *arguments: str) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    if program == "stripe":
        await stripe(listener)
    elif program == "smtp":
        await smtp(listener, *arguments)
    elif program == "smtputf8":
        await smtputf8(listener)
    else:
        await webhooks(listener, *arguments)
    print(listener.getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

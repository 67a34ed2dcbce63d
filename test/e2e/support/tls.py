"""A private certificate authority, and HTTPS servers that it vouches for."""

import ssl

from sluice_sandbox import run

from .http_server import HttpServer


class Authority:
    """Attributes: ca is its certificate's path; cert and key serve 127.0.0.1 and any client."""

    def __init__(self, folder):
        self.ca, self.cert, self.key = (folder / name for name in ("ca.crt", "tls.crt", "tls.key"))
        new = ("req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
        run("openssl", *new, "-subj", "/CN=ca", "-keyout", folder / "ca.key", "-out", self.ca)
        run(
            "openssl",
            *new,
            *("-subj", "/CN=leaf", "-addext", "subjectAltName=IP:127.0.0.1"),
            *("-addext", "basicConstraints=CA:FALSE"),
            *("-CA", self.ca, "-CAkey", folder / "ca.key", "-keyout", self.key, "-out", self.cert),
        )


class HttpsServer(HttpServer):
    def __init__(self, authority):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(authority.cert, authority.key)
        super().__init__(context)

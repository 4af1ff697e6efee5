"""Exits with 0 if the server in this container is ready."""

import os
from http.client import HTTPConnection

connection = HTTPConnection("127.0.0.1", int(os.environ["DIALCOREF_HTTP_PORT"]), timeout=4)
connection.request("GET", "/health/ready")
raise SystemExit(connection.getresponse().status != 200)

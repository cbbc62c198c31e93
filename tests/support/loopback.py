"""The base of the HTTP servers that tests run in a thread."""

import threading
from http.server import ThreadingHTTPServer


class LoopbackServer:
    """It serves within a `with`, on a free port. Its handler finds it as `server.owner`."""

    def __init__(self, handler):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._server.owner = self
        self.port = self._server.server_port
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

"""A llama-server process on loopback."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def run_llama_server(path, *arguments):
    """Serve the GGUF file at `path`, and yield the URL once the server is listening."""
    log_path = path.with_suffix(".log")
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    command = ["llama-server", "-m", path, "--host", "127.0.0.1", "--port", str(port), "-t", "1", "-c", "256"]
    with (
        log_path.open("w") as log_file,
        subprocess.Popen([*command, "--no-warmup", "--offline", *arguments], stderr=log_file) as server,
    ):
        try:
            while not re.search("server is listening", log_path.read_text()):
                assert server.poll() is None, log_path.read_text()
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()

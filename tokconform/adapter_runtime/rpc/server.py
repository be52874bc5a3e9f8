"""The entry point of a worker's runtime process."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from tokconform.adapter_runtime.processes import detach_standard_streams
from tokconform.adapter_runtime.rpc.connection import Connection


def main(arguments: Sequence[str]) -> NoReturn:
    connection = Connection(*detach_standard_streams(), on_disconnect=partial(os._exit, 0))
    vars(sys.modules["tokconform"])["get_worker_attribute"] = partial(connection.call, get_package_attribute)
    connection.serve_requests()


def get_package_attribute(name: str) -> object:
    return getattr(__import__("tokconform", fromlist=[name]), name)  # `name` may be a submodule

"""Services whose response has the fields `success` and `message`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node

from gaze_ros.errors import InputError


def create_command_service(
    node: Node, service_class: Any, name: str, handle_request: Callable[[Any], str]
) -> None:
    """Create the service `name` on `node`.

    `handle_request` returns the response's message. If it raises InputError or OSError, `success`
    is false and the message is the error's.
    """

    def on_request(request: Any, response: Any) -> Any:
        try:
            response.message = handle_request(request)
            response.success = True
        except (InputError, OSError) as error:
            response.message = str(error)
        return response

    node.create_service(service_class, name, on_request)

import atexit
import faulthandler
import gc
from typing import Any

atexit.register(gc.freeze)  # or every stop would wait for a last collection

timeout = 120
control_socket_disable = True  # or every server would share one socket file in the user's home


def post_worker_init(worker: Any) -> None:
    """gunicorn accepts connections before any worker has loaded the application, so say when one has."""
    faulthandler.enable()  # after gunicorn has taken SIGABRT for itself
    worker.log.info("Worker ready: %s", worker.pid)

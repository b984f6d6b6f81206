"""Starting this node's processes for `trainer=ddp`.

Lightning would start them by running the calling script again, which repeats whatever else a script
does. Here each is a plain `altitude train`, and Lightning joins them as it does under torchrun.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from typing import TYPE_CHECKING, Any

from framework.core import interruption
from framework.core.errors import UserError
from framework.core.threads import available_cores
from framework.storage.run_folder import RunFolder
from framework.training.config.jobs import Request

if TYPE_CHECKING:
    from framework.training.lightning.hardware import Hardware

NOT_IN_A_SWEEP = (
    "trainer=ddp can't run inside a sweep. Give each job one device, and run the jobs side by "
    "side: hydra/launcher=joblib, or hydra/launcher=submitit_slurm."
)
_STRAGGLER_SECONDS = 15


def is_worker() -> bool:
    """Whether `launch`, or a launcher such as torchrun, has started this process."""
    return {"LOCAL_RANK", "MASTER_PORT"} <= os.environ.keys()


def launch(request: Request, folder: RunFolder, hardware: "Hardware") -> None:
    """Run the workers to their end. If one fails, the others would wait for it for ever."""
    settings, devices = request.settings, hardware.processes
    place = f"resume={folder.path}" if settings.resume else f"output_dir={folder.path}"
    # Without -P, a package of the user's called `framework` would hide ours.
    command = [sys.executable, "-P", "-m", "framework", "train", *request.command, place]
    shared = _environment(devices, hardware.nodes)
    workers = [
        subprocess.Popen(command, env=shared | {"LOCAL_RANK": str(rank)}) for rank in range(devices)
    ]
    received = []

    def pass_on(number: int, frame: Any) -> None:
        received.append(number)
        # Windows can't send SIGINT, but its console gives Ctrl-C to the workers too.
        for worker in workers if sys.platform != "win32" or number != signal.SIGINT else ():
            worker.send_signal(number)

    try:
        with interruption.handling_signals(pass_on):
            while None in (statuses := [worker.poll() for worker in workers]) and not any(statuses):
                time.sleep(0.1)
            deadline = time.monotonic() + (_STRAGGLER_SECONDS if received else 2)
            while any(worker.poll() is None for worker in workers) and time.monotonic() < deadline:
                time.sleep(0.1)
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    if received:
        interruption.interrupt(received[0])
    if any(worker.returncode for worker in workers):
        raise UserError("A process of the distributed run failed; its message is above.")


def _environment(devices: int, nodes: int) -> dict[str, str]:
    if nodes > 1:
        if missing := sorted({"MASTER_ADDR", "MASTER_PORT", "NODE_RANK"} - os.environ.keys()):
            raise UserError(
                f"With trainer.num_nodes={nodes}, set {', '.join(missing)} on each node."
            )
        defaults = {}
    else:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            defaults = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(probe.getsockname()[1])}
    environment = defaults | dict(os.environ) | ({} if nodes > 1 else {"NODE_RANK": "0"})
    environment.pop("RANK", None)
    if environment["MASTER_ADDR"] in ("127.0.0.1", "localhost") and sys.platform != "win32":
        environment.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    return environment | {"OMP_NUM_THREADS": str(max(1, available_cores() // devices))}

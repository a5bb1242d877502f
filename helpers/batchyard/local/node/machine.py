"""What all the pods of the stand-in nodes share."""

from pathlib import Path

from batchyard.local.node.device_locks import DeviceLocks
from batchyard.local.node.logs import LogFiles
from batchyard.local.node.sandbox import Sandbox


class Machine:
    def __init__(self, pods_folder: Path, search_path: str, bubblewrap: str) -> None:
        self.pods_folder = pods_folder
        self.search_path = search_path
        self.claimed_volumes = pods_folder.with_name("volumes")
        self.device_locks = DeviceLocks(pods_folder.with_name("devices"))
        self.logs = LogFiles(pods_folder)
        self.sandbox = Sandbox(bubblewrap, home=pods_folder.parents[1])

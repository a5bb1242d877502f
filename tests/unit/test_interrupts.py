"""Where a signal may stop a command."""

import sys

from support.commands import run

SIGNALLED_IN_A_FINALIZER = """
import os, signal, time, urllib3
from batchyard.cli.common.interrupts import handle_interrupts

class Connection:
    def close(self):
        os.kill(os.getpid(), signal.SIGINT)

handle_interrupts()
try:
    urllib3.HTTPResponse(open(os.devnull, "rb"), connection=Connection(), preload_content=False)
    time.sleep(20)
except KeyboardInterrupt as interrupt:
    print(interrupt.args[0].name)
"""

SIGNALLED_WHILE_BLOCKED = """
import signal, socket, threading
from batchyard.cli.common.interrupts import handle_interrupts

handle_interrupts()
ours, theirs = socket.socketpair()
ours.settimeout(20)
threading.Timer(0.2, signal.pthread_kill, [threading.get_ident(), signal.SIGTERM]).start()
try:
    ours.makefile().readline()
except KeyboardInterrupt as interrupt:
    print(interrupt.args[0].name)
"""


def test_a_responses_finalizer_does_not_swallow_ctrl_c():
    assert run(sys.executable, "-c", SIGNALLED_IN_A_FINALIZER).ok().out == "SIGINT\n"


def test_a_read_that_blocks_is_still_interrupted():
    assert run(sys.executable, "-c", SIGNALLED_WHILE_BLOCKED).ok().out == "SIGTERM\n"

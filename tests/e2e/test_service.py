"""Under a service manager, the program keeps what the manager meant for the process that it started."""
import os
import socket
import struct
import sys

from support import MEMREEL, TIMEOUT, MemreelTest, finish, run, started

NOTIFIER = """
import os, socket, sys
address = os.environ["NOTIFY_SOCKET"].replace("@", "\\0")
with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
    manager.connect(address)
    manager.send(b"READY=1")
    reading, writing = os.pipe()
    os.write(writing, b"kept")
    socket.send_fds(manager, [b"FDSTORE=1"], [reading])
"""


class Service(MemreelTest):
    def test_variables_that_name_the_collector_name_the_program(self):
        show = 'echo "$(($LISTEN_PID - $$)) $(($WATCHDOG_PID - $$)) $SYSTEMD_EXEC_PID"'
        start = 'export LISTEN_PID=$$ WATCHDOG_PID=$$ SYSTEMD_EXEC_PID=1; exec "$@"'
        result = run(["sh", "-c", start, "sh", MEMREEL, "record", "--", "sh", "-c", show], self.folder)
        self.assertEqual(result.stdout, "0 0 1\n", result.stderr)

    def test_messages_reach_the_manager_from_the_process_that_it_started(self):
        manager = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        manager.bind(str(self.folder / "notify"))
        manager.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        manager.settimeout(TIMEOUT)
        command = [MEMREEL, "record", "--", sys.executable, "-c", NOTIFIER]
        with started(command, self.folder, {"NOTIFY_SOCKET": manager.getsockname()}) as memreel:
            self.assert_status(finish(memreel), 0)

        for expected in b"READY=1", b"FDSTORE=1":
            text, control, _, _ = manager.recvmsg(100, 100)
            numbers = {kind: struct.unpack_from("i", data)[0] for _, kind, data in control}
            self.assertEqual((text, numbers[socket.SCM_CREDENTIALS]), (expected, memreel.pid))
        self.addCleanup(os.close, numbers[socket.SCM_RIGHTS])
        self.assertEqual(os.read(numbers[socket.SCM_RIGHTS], 10), b"kept")

import subprocess

from support.waiting import PATIENCE_SECONDS

CALLS = "syscalls:sys_enter_sched_rr_get_interval"
CALLS_FAMILY = "perf_syscalls_sys_enter_sched_rr_get_interval_total"
PROCESS_CALLS_FAMILY = "perf_process_syscalls_sys_enter_sched_rr_get_interval_total"


class Workload:
    """A running tests/workloads/workload."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = int(self.process.stdout.readline())

    def do(self, command, argument=0):
        print(command, argument, file=self.process.stdin, flush=True)
        return int(self.process.stdout.readline())

    def exit(self):
        if self.process.returncode is None:
            self.process.communicate(timeout=PATIENCE_SECONDS)
            assert self.process.returncode == 0

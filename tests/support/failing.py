"""Makes the daemon of tests/failing fail, at one place after another."""

import contextlib
import mmap
import struct
import subprocess

FRAMES = struct.Struct("10Q")
BOARD_BYTES = 8 + FRAMES.size + (1 << 20)


class Board:
    def __init__(self, program, path):
        self.program = program
        self.prefix = ("env", f"FAILURE_BOARD={path}")
        path.write_bytes(bytes(BOARD_BYTES))
        with path.open("r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)
        self.failures = 0

    def disarm(self):
        """Whether a call has failed since the board was armed."""
        self.fired = self.fired or (self.armed and self.memory[0] == 0)
        self.memory[0] = self.armed = 0
        return self.fired

    @contextlib.contextmanager
    def one_failure(self):
        self.memory[0], self.armed, self.fired = 1, True, False
        try:
            yield
        except Exception as error:
            raise AssertionError(f"after a failure at:\n{self.place()}") from error
        finally:
            self.failures += self.disarm()

    def each_failure(self, step):
        """Repeats the step until it meets no place that has not failed. It may disarm the board, to check on things."""
        before = self.failures
        while True:
            with self.one_failure():
                step()
            if not self.fired:
                return self.failures - before

    def place(self):
        addresses = [hex(address) for address in FRAMES.unpack_from(self.memory, 8) if address]
        return subprocess.run(["addr2line", "-fips", "-e", self.program, *addresses], stdin=subprocess.DEVNULL,
                              capture_output=True, text=True).stdout

"""Tells a worker that hangs from one that waits for a slow disk."""

POLL_INTERVAL_SECONDS = 0.1
POLLS_PER_SAMPLE = 5


class Watchdog:
    """Measures how long the process `pid` has neither reported progress nor read from a file.

    Libraries read without reporting progress, so reads are counted by the operating system (not by macOS). They
    postpone the timeout only until the process has used `timeout_seconds` of CPU time, which ends a loop that reads.
    Time is counted in polls, so that suspending the command causes no timeout.
    """

    def __init__(self, pid: int | None, timeout_seconds: float) -> None:
        self._pid, self._timeout_seconds = pid, timeout_seconds
        self.record_progress()

    def record_progress(self) -> None:
        self._idle_poll_count = 0
        self._read_count: int | None = None
        self._initial_cpu_seconds = 0.0

    def record_idle_poll(self) -> None:
        """Count `POLL_INTERVAL_SECONDS` without a message, and raise `TimeoutError` at the timeout."""
        self._idle_poll_count += 1
        if self._idle_poll_count % POLLS_PER_SAMPLE == 0 and self._has_read_since_last_sample():
            self._idle_poll_count = 0
        if self._idle_poll_count * POLL_INTERVAL_SECONDS > self._timeout_seconds:
            raise TimeoutError

    def _has_read_since_last_sample(self) -> bool:
        import psutil

        try:
            process = psutil.Process(self._pid)
            read_count, cpu_seconds = process.io_counters().read_count, sum(process.cpu_times()[:2])
        except psutil.Error, AttributeError:
            return False
        previous_read_count, self._read_count = self._read_count, read_count
        if previous_read_count is None:
            self._initial_cpu_seconds = cpu_seconds
            return False
        return read_count != previous_read_count and cpu_seconds - self._initial_cpu_seconds < self._timeout_seconds

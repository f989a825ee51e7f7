"""What a hit that the filter rejects costs the task, against bpftrace with the same filter."""

from functools import partial

from .process import installed, output_of, running
from .report import Comparison, Row
from .sampling import daemon
from .session import BenchError, Session
from .tracefs import with_tracefs

CASES = (("a system call", "syscalls:sys_enter_kill", "sig == 9", "args->sig == 9"),
         ("the same, by comm", "syscalls:sys_enter_kill", 'comm == "nginx"', 'comm == "nginx"'),
         ("another tracepoint", "signal:signal_generate", "sig == 9", "args->sig == 9"))


def call_ns(session: Session) -> float:
    """The least of several runs, since noise only adds."""
    return min(float(output_of([session.built("bench/hits")])) for _ in range(3 * session.seconds))


def ours(session: Session, tracepoint: str, text: str) -> float:
    with daemon(session, f"[Probe bench]\nTracepoint={tracepoint}\nFilter={text}\n") as (_, control):
        if "counting" not in output_of([*control, "status"]):
            raise BenchError("the probe does not count")
        return call_ns(session)


def bpftrace(session: Session, tracepoint: str, text: str) -> float:
    program = f'tracepoint:{tracepoint} /{text}/ {{ @ = count(); }} interval:ms:200 {{ printf("ready\\n"); }}'
    with running("bpftrace", with_tracefs([installed("bpftrace"), "-B", "none", "-e", program])) as process:
        process.wait_for("ready")
        return call_ns(session)


def compare(session: Session) -> Comparison:
    rows = []
    for title, tracepoint, our_text, their_text in CASES:
        bare, *probed = session.interleave(title, [
            partial(call_ns, session), partial(ours, session, tracepoint, our_text),
            partial(bpftrace, session, tracepoint, their_text)])
        our_ns, their_ns = ([ns - min(bare) for ns in runs] for runs in probed)
        rows.append(Row(f"added to a rejected hit: {title}", "ns", 1, "bpftrace", our_ns, their_ns))
    return Comparison(rows, [])

"""Judges cases in a child process, so that a crash or a hang is one more finding."""

import multiprocessing

import anymetal as am
from anymetal import _native

_SECONDS_PER_CASE = 120
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([__name__])


def findings(judge, device_id, cases):
    """For each case None, or a finding whose text up to the first colon names its kind."""
    results = []
    while len(results) < len(cases):
        receiver, sender = _CONTEXT.Pipe(duplex=False)
        child = _CONTEXT.Process(
            target=_serve, args=(judge, device_id, cases[len(results) :], sender)
        )
        child.start()
        sender.close()
        try:
            while len(results) < len(cases):
                if not receiver.poll(_SECONDS_PER_CASE):
                    results.append("hang")
                    break
                results.append(receiver.recv())
        except EOFError:
            child.join()
            results.append(f"crash: exit status {child.exitcode}")
        finally:
            child.kill()
            child.join()
    return results


def _serve(judge, device_id, cases, sender):
    device = _native._open_interpreter() if device_id == "interpreter" else am.device(device_id)
    for finding in judge(device, cases):
        sender.send(finding)

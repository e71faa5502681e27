"""On PYTHONPATH, this hands a Pulumi program to the server of `tests.support.warm`, and waits for it."""

import os
import sys

if sys.orig_argv[1:] and sys.orig_argv[1].endswith("pulumi-language-python-exec"):
    import _signal
    import _socket
    import marshal

    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # with which a current engine ends a program
    server = _socket.socket(_socket.AF_UNIX)
    server.connect(os.environ["WARM_PYTHON"])
    streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
    server.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
    server.sendall(marshal.dumps((sys.orig_argv[1:], os.getcwd(), dict(os.environ))))
    os._exit((server.recv(1) or b"\1")[0])

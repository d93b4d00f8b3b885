"""Hands its command line, folder, variables and standard streams to server.py, and exits as that run does."""

import marshal
import os
import socket
import sys

folder, *arguments = sys.argv[1:]
with socket.socket(socket.AF_UNIX) as connection:
    connection.connect(f"{folder}/socket")
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
    sys.exit(connection.recv(1)[0])

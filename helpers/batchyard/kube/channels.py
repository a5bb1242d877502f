"""The protocol of exec: one WebSocket, with a channel for each stream."""

import enum

# They differ only in how standard input ends.
CHANNEL_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")


class Channel(enum.IntEnum):
    """The first byte of each message."""

    STDOUT = 1
    STDERR = 2
    STATUS = 3

"""The protocol of exec: one WebSocket, with a channel for each stream."""

import enum

# They differ only in how standard input ends.
CHANNEL_PROTOCOLS = ("v5.channel.k8s.io", "v4.channel.k8s.io")


class Channel(enum.IntEnum):
    """The first byte of each message."""

    STDIN = 0
    STDOUT = 1
    STDERR = 2
    STATUS = 3
    RESIZE = 4
    # Followed by the number of the channel that has ended.
    CLOSE = 255

"""Prints a stream as the official client reads it, one JSON object a line.

Usage: read_stream.py URL STREAM
"""

import json
import sys

from kurrentdbclient import KurrentDBClient


def main(url: str, stream: str) -> None:
    with KurrentDBClient(url) as client:
        for event in client.get_stream(stream):
            fields = {
                "id": str(event.id),
                "type": event.type,
                "revision": event.stream_position,
                "content_type": event.content_type,
                "data": json.loads(event.data),
                "metadata": json.loads(event.metadata),
            }
            print(json.dumps(fields))


if __name__ == "__main__":
    main(*sys.argv[1:])

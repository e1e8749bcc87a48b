"""Parses what Kafka's console consumer prints with the CloudEvents SDK, and prints it as JSON.

Each line of the input is a record's partition, headers, key and value, with tabs between them and
`|` between the headers.
"""

import json
import sys

from cloudevents.core.bindings import kafka


def parse(line: str) -> dict[str, object]:
    partition, headers, key, value = line.rstrip("\n").split("\t")
    pairs = (header.split(":", 1) for header in headers.split("|"))
    message = kafka.KafkaMessage({name: text.encode() for name, text in pairs}, key, value.encode())
    event = kafka.from_binary_event(message)
    number = int(partition.removeprefix("Partition:"))
    return {**event.get_attributes(), "data": event.get_data(), "partition": number, "key": key}


if __name__ == "__main__":
    json.dump([parse(line) for line in sys.stdin], sys.stdout, default=str)

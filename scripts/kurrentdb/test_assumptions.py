"""All that Ciranda assumes of KurrentDB, checked through the official client.

Against the double, this shows that the double speaks the protocol. Against a real server, it shows
that the double and the store assume the right things.
"""

import json
import os
import unittest
import uuid

from kurrentdbclient import (
    KurrentDBClient,
    NewEvent,
    NewEvents,
    StreamState,
    exceptions,
)

NEW = StreamState.NO_STREAM


def events(count: int) -> list[NewEvent]:
    return [NewEvent(type="Noted", data=b'{"n":%d}' % n) for n in range(count)]


class Assumptions(unittest.TestCase):
    def setUp(self):
        self.client = self.enterContext(KurrentDBClient(os.environ["CIRANDA_TEST_KURRENTDB"]))
        self.a, self.b = (f"test{uuid.uuid4().hex}.note-{name}" for name in "ab")

    def append(self, *appends):
        session = [NewEvents(stream, sent, expected) for stream, expected, sent in appends]
        return self.client.multi_append_to_stream(session)

    def revisions(self, stream, **options):
        return [event.stream_position for event in self.client.get_stream(stream, **options)]

    def test_an_event_comes_back_as_it_was_sent_with_its_properties_as_metadata(self):
        properties = {"actor": "é雪", "version": "1"}
        sent = NewEvent("ciranda.Copy", b'{"z": 1.50}', metadata=json.dumps(properties).encode())
        position = self.append((self.a, NEW, [sent]))
        (read,) = self.client.get_stream(self.a)
        self.assertEqual((read.id, read.type, read.data), (sent.id, sent.type, sent.data))
        self.assertEqual((read.content_type, read.commit_position), ("application/json", position))
        self.assertLessEqual(properties.items(), json.loads(read.metadata).items())

    def test_streams_are_read_from_any_revision_and_from_the_end(self):
        self.append((self.a, NEW, events(5)))
        self.assertEqual(self.revisions(self.a, stream_position=1, limit=2), [1, 2])
        self.assertEqual(self.revisions(self.a, stream_position=9), [])
        self.assertEqual(self.revisions(self.a, backwards=True, limit=1), [4])

    def test_a_session_is_all_or_nothing(self):
        self.append((self.b, NEW, events(2)))
        with self.assertRaises(exceptions.WrongCurrentVersionError) as conflict:
            self.append((self.a, NEW, events(1)), (self.b, 0, events(1)))
        self.assertEqual(conflict.exception.stream_name, self.b)
        with self.assertRaises(exceptions.NotFoundError):
            self.client.get_stream(self.a)
        self.append((self.a, StreamState.ANY, events(1)), (self.b, 1, events(1)))
        self.assertEqual((self.revisions(self.a), self.revisions(self.b)), ([0], [0, 1, 2]))

    def test_a_repeated_session_writes_nothing(self):
        session = (self.a, NEW, events(1)), (self.b, NEW, events(2))
        self.append(*session)
        self.append(*session)
        self.assertEqual(self.revisions(self.b), [0, 1])

    def test_a_session_that_repeats_only_some_streams_is_a_conflict(self):
        repeated = self.a, NEW, events(1)
        self.append(repeated)
        with self.assertRaises(exceptions.WrongCurrentVersionError):
            self.append(repeated, (self.b, NEW, events(1)))

    def test_names_that_differ_only_in_case_cannot_share_a_session(self):
        with self.assertRaises(exceptions.MultiAppendToSameStreamError):
            self.append((self.a, NEW, events(1)), (self.a.upper(), NEW, events(1)))

    def test_truncation_hides_events_and_keeps_revisions(self):
        self.append((self.a, NEW, events(100)))
        self.client.set_stream_metadata(self.a, metadata={"$tb": 99}, current_version=NEW)
        self.append((self.a, 99, events(1)))
        self.assertEqual(self.revisions(self.a, stream_position=0, limit=5), [99, 100])
        self.assertEqual(self.client.get_stream_metadata(self.a), ({"$tb": 99}, 0))
        with self.assertRaises(exceptions.WrongCurrentVersionError):
            self.client.set_stream_metadata(self.a, metadata={"$tb": 1}, current_version=NEW)

CREATE TABLE events (
    position       INTEGER PRIMARY KEY,
    category       TEXT    NOT NULL,
    stream_id      TEXT    NOT NULL,
    version        INTEGER NOT NULL,
    id             BLOB    NOT NULL,
    commit_id      BLOB    NOT NULL,
    ends_commit    INTEGER NOT NULL,
    recorded_at    INTEGER NOT NULL, -- microseconds since 1970
    type           TEXT    NOT NULL,
    schema_version INTEGER NOT NULL,
    order_id       TEXT,
    caused_by      BLOB,
    actor          TEXT    NOT NULL,
    traceparent    TEXT,
    data           TEXT    NOT NULL
);

-- The id leads so that all the streams of one order share a page of the index.
CREATE UNIQUE INDEX events_by_stream ON events (stream_id, category, version);

CREATE TABLE records (
    key     TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    value   TEXT    NOT NULL
) WITHOUT ROWID;

CREATE TABLE identity (id BLOB NOT NULL);
INSERT INTO identity VALUES (randomblob(16));

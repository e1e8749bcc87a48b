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

-- Where each stream's events are, up to the position in `indexed`. `index.rs` says why it lags.
-- The id leads so that all the streams of one order share a page.
CREATE TABLE runs (
    stream_id    TEXT    NOT NULL,
    category     TEXT    NOT NULL,
    last_version INTEGER NOT NULL,
    positions    BLOB    NOT NULL, -- 8 bytes each, little-endian, of the versions that end there
    PRIMARY KEY (stream_id, category, last_version)
) WITHOUT ROWID;

CREATE TABLE indexed (through INTEGER NOT NULL);
INSERT INTO indexed VALUES (0);

CREATE TABLE records (
    key     TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    value   TEXT    NOT NULL
) WITHOUT ROWID;

CREATE TABLE identity (id BLOB NOT NULL);
INSERT INTO identity VALUES (randomblob(16));

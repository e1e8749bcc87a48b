-- Each row holds a run of consecutive events. `block.rs` gives the form of its columns.
CREATE TABLE blocks (
    last_position INTEGER PRIMARY KEY,
    checksum      BLOB NOT NULL,
    envelopes     BLOB NOT NULL,
    data          TEXT NOT NULL
);

CREATE TABLE events (
    position       bigint      PRIMARY KEY,
    version        bigint      NOT NULL,
    recorded_at    timestamptz NOT NULL,
    schema_version bigint      NOT NULL,
    id             uuid        NOT NULL,
    commit_id      uuid        NOT NULL,
    ends_commit    boolean     NOT NULL,
    stream         text        COLLATE "C" NOT NULL,
    type           text        NOT NULL,
    order_id       text,
    caused_by      uuid,
    actor          text        NOT NULL,
    traceparent    text,
    data           text        NOT NULL, -- jsonb would rewrite it
    UNIQUE (stream, version)
) WITH (toast_tuple_target = 8160); -- compressing an ordinary basket costs more than it saves

CREATE TABLE records (
    key     text   COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL,
    value   text   NOT NULL
) WITH (fillfactor = 70); -- room to rewrite a checkpoint without touching the index

CREATE TABLE identity AS SELECT gen_random_uuid() AS id;

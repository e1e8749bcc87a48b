-- Appends a group of commits. Appenders take turns from here to the end of their flush, so that
-- position order is commit order; a sequence would let a later position appear before an earlier.
--
-- Each stream and record that the group names has a slot, which holds its version. A commit is a
-- run of steps, each of which may expect a slot's version and may change it. The commits are tried
-- against the slots alone, and then those that passed are written with one statement a table.
CREATE FUNCTION append(
    slot_name text[], slot_is_stream boolean[],
    commit_id uuid[], commit_at timestamptz[], commit_last_step int[], commit_events int[],
    landmark_position bigint[], landmark_id uuid[],
    -- A null rise deletes a record.
    step_slot int[], step_expected bigint[], step_rise int[], step_value text[],
    event_commit int[], event_rank int[], event_stream text[], event_version bigint[],
    event_id uuid[], event_type text[], event_schema_version bigint[], event_order_id text[],
    event_caused_by uuid[], event_actor text[], event_traceparent text[], event_data text[],
    event_unplaced_checksum bigint[], event_data_checksum int[],
    erasure_commit int[], erasure_stream text[], erased text, erased_checksum int,
    -- Who to tell listeners has appended, or null to tell nobody.
    announcer text,
    -- A step back in time of more than this many seconds is noted under a key that starts so.
    skew_seconds int, time_falls text,
    OUT previous_head bigint,
    -- For each commit, either the head before it and its time, or a step and the version it found.
    -- Step 0 is its landmark.
    OUT follows bigint[], OUT stamped timestamptz[], OUT failed_step int[], OUT actual bigint[]
) LANGUAGE plpgsql AS $$
DECLARE
    commits CONSTANT int := cardinality(commit_id);
    head bigint;
    latest timestamptz;
    versions bigint[];
    -- For each record's slot, the last step that wrote it.
    written_by int[] := array_fill(0, ARRAY[cardinality(slot_name)]);
    writes_records boolean := false;
    stamped_micros bigint[] := array_fill(0, ARRAY[commits]);
    first_step int := 1;
    slot int;
    landmark_found uuid;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext('ciranda_log.append'));

    SELECT e.position, e.recorded_at INTO head, latest
    FROM events e ORDER BY e.position DESC LIMIT 1;
    head := coalesce(head, 0);
    previous_head := head;
    versions := ARRAY(
        SELECT coalesce(CASE WHEN s.is_stream
            THEN (SELECT max(e.version) FROM events e WHERE e.stream = s.name)
            ELSE (SELECT r.version FROM records r WHERE r.key = s.name) END, 0)
        FROM unnest(slot_name, slot_is_stream) WITH ORDINALITY s (name, is_stream, slot)
        ORDER BY s.slot);

    follows := array_fill(NULL::bigint, ARRAY[commits]);
    stamped := array_fill(NULL::timestamptz, ARRAY[commits]);
    failed_step := array_fill(NULL::int, ARRAY[commits]);
    actual := follows;
    FOR c IN 1 .. commits LOOP
        -- The commits of a group mostly share one landmark, which is then looked up once.
        IF landmark_id[c] IS NOT NULL AND landmark_id[c] IS DISTINCT FROM landmark_found THEN
            landmark_found := (SELECT e.id FROM events e WHERE e.position = landmark_position[c]);
            IF landmark_id[c] IS DISTINCT FROM landmark_found THEN
                failed_step[c] := 0;
            END IF;
        END IF;
        FOR step IN first_step .. commit_last_step[c] LOOP
            EXIT WHEN failed_step[c] IS NOT NULL;
            IF versions[step_slot[step]] <> step_expected[step] THEN
                failed_step[c] := step;
                actual[c] := versions[step_slot[step]];
            END IF;
        END LOOP;
        IF failed_step[c] IS NULL THEN
            FOR step IN first_step .. commit_last_step[c] LOOP
                slot := step_slot[step];
                versions[slot] := coalesce(versions[slot] + step_rise[step], 0);
                IF NOT slot_is_stream[slot] AND step_rise[step] IS DISTINCT FROM 0 THEN
                    written_by[slot] := step;
                    writes_records := true;
                END IF;
            END LOOP;
            follows[c] := head;
            stamped[c] := greatest(latest, commit_at[c]);
            IF commit_events[c] > 0 THEN
                IF latest - commit_at[c] > make_interval(secs => skew_seconds) THEN
                    stamped[c] := commit_at[c];
                    INSERT INTO records VALUES (time_falls || lpad(head::text, 20, '0'), 1, 'null')
                    ON CONFLICT DO NOTHING;
                END IF;
                head := head + commit_events[c];
                latest := stamped[c];
                stamped_micros[c] := extract(epoch FROM latest) * 1000000;
            END IF;
        END IF;
        first_step := commit_last_step[c] + 1;
    END LOOP;

    IF head > previous_head THEN
        INSERT INTO events
        SELECT follows[e.c] + e.rank, e.version, stamped[e.c], e.schema_version, e.id,
               commit_id[e.c], e.rank = commit_events[e.c], e.stream, e.type, e.order_id,
               e.caused_by, e.actor, e.traceparent, e.data,
               e.unplaced_checksum # (follows[e.c] + e.rank) # stamped_micros[e.c], e.data_checksum
        FROM unnest(event_commit, event_rank, event_stream, event_version, event_id, event_type,
                    event_schema_version, event_order_id, event_caused_by, event_actor,
                    event_traceparent, event_data, event_unplaced_checksum, event_data_checksum)
            e (c, rank, stream, version, id, type, schema_version, order_id, caused_by, actor,
               traceparent, data, unplaced_checksum, data_checksum)
        WHERE follows[e.c] IS NOT NULL;
        IF announcer IS NOT NULL THEN
            PERFORM pg_notify('ciranda_log', announcer);
        END IF;
    END IF;

    FOR n IN 1 .. cardinality(erasure_commit) LOOP
        -- The + 0 keeps the planner to the stream's index.
        UPDATE events e SET data = erased, data_checksum = erased_checksum
        WHERE e.stream = erasure_stream[n] AND e.position + 0 <= follows[erasure_commit[n]];
    END LOOP;

    IF writes_records THEN
        WITH last AS (
            SELECT s.name AS key, s.version, v.value
            FROM unnest(slot_name, versions, written_by) s (name, version, step)
            JOIN unnest(step_value) WITH ORDINALITY v (value, step) USING (step)
        ), deleted AS (
            DELETE FROM records r
            WHERE r.key = ANY (ARRAY(SELECT key FROM last WHERE value IS NULL))
        )
        INSERT INTO records SELECT * FROM last WHERE value IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
    END IF;
END $$;

--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: ciranda_log; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA ciranda_log;


--
-- Name: ciranda_views; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA ciranda_views;


--
-- Name: append(text[], boolean[], uuid[], timestamp with time zone[], integer[], integer[], integer[], bigint[], integer[], text[], integer[], integer[], text[], bigint[], uuid[], text[], bigint[], text[], uuid[], text[], text[], text[], integer[], text[], text, text); Type: FUNCTION; Schema: ciranda_log; Owner: -
--

CREATE FUNCTION ciranda_log.append(slot_name text[], slot_is_stream boolean[], commit_id uuid[], commit_at timestamp with time zone[], commit_last_step integer[], commit_events integer[], step_slot integer[], step_expected bigint[], step_rise integer[], step_value text[], event_commit integer[], event_rank integer[], event_stream text[], event_version bigint[], event_id uuid[], event_type text[], event_schema_version bigint[], event_order_id text[], event_caused_by uuid[], event_actor text[], event_traceparent text[], event_data text[], erasure_commit integer[], erasure_stream text[], erased text, announcer text, OUT previous_head bigint, OUT follows bigint[], OUT stamped timestamp with time zone[], OUT failed_step integer[], OUT actual bigint[]) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    commits CONSTANT int := cardinality(commit_id);
    head bigint;
    latest timestamptz;
    versions bigint[];
    -- For each record's slot, the last step that wrote it.
    written_by int[] := array_fill(0, ARRAY[cardinality(slot_name)]);
    writes_records boolean := false;
    first_step int := 1;
    slot int;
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
        FOR step IN first_step .. commit_last_step[c] LOOP
            IF versions[step_slot[step]] <> step_expected[step] THEN
                failed_step[c] := step;
                actual[c] := versions[step_slot[step]];
                EXIT;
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
                head := head + commit_events[c];
                latest := stamped[c];
            END IF;
        END IF;
        first_step := commit_last_step[c] + 1;
    END LOOP;

    IF head > previous_head THEN
        INSERT INTO events
        SELECT follows[e.c] + e.rank, e.version, stamped[e.c], e.schema_version, e.id,
               commit_id[e.c], e.rank = commit_events[e.c], e.stream, e.type, e.order_id,
               e.caused_by, e.actor, e.traceparent, e.data
        FROM unnest(event_commit, event_rank, event_stream, event_version, event_id, event_type,
                    event_schema_version, event_order_id, event_caused_by, event_actor,
                    event_traceparent, event_data)
            e (c, rank, stream, version, id, type, schema_version, order_id, caused_by, actor,
               traceparent, data)
        WHERE follows[e.c] IS NOT NULL;
        IF announcer IS NOT NULL THEN
            PERFORM pg_notify('ciranda_log', announcer);
        END IF;
    END IF;

    FOR n IN 1 .. cardinality(erasure_commit) LOOP
        -- The + 0 keeps the planner to the stream's index.
        UPDATE events e SET data = erased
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


--
-- Name: reshape(bigint, text, text); Type: FUNCTION; Schema: ciranda_views; Owner: -
--

CREATE FUNCTION ciranda_views.reshape(follows bigint, next_json text, statements text) RETURNS SETOF bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '1s'
    AS $$ BEGIN
        UPDATE manifest SET revision = revision + 1, json = next_json WHERE revision = follows;
        IF FOUND THEN
            EXECUTE statements;
            RETURN NEXT follows + 1;
        END IF;
    END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: ciranda_layout; Type: TABLE; Schema: ciranda_log; Owner: -
--

CREATE TABLE ciranda_log.ciranda_layout (
    version integer
);


--
-- Name: events; Type: TABLE; Schema: ciranda_log; Owner: -
--

CREATE TABLE ciranda_log.events (
    "position" bigint NOT NULL,
    version bigint NOT NULL,
    recorded_at timestamp with time zone NOT NULL,
    schema_version bigint NOT NULL,
    id uuid NOT NULL,
    commit_id uuid NOT NULL,
    ends_commit boolean NOT NULL,
    stream text NOT NULL COLLATE pg_catalog."C",
    type text NOT NULL,
    order_id text,
    caused_by uuid,
    actor text NOT NULL,
    traceparent text,
    data text NOT NULL
)
WITH (toast_tuple_target='8160');


--
-- Name: identity; Type: TABLE; Schema: ciranda_log; Owner: -
--

CREATE TABLE ciranda_log.identity (
    id uuid
);


--
-- Name: records; Type: TABLE; Schema: ciranda_log; Owner: -
--

CREATE TABLE ciranda_log.records (
    key text NOT NULL COLLATE pg_catalog."C",
    version bigint NOT NULL,
    value text NOT NULL
)
WITH (fillfactor='70');


--
-- Name: ciranda_layout; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.ciranda_layout (
    version integer
);


--
-- Name: frozen_c138a49103c44183a80f00328fa758ae_documents; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
)
WITH (fillfactor='80', toast_tuple_target='8160');


--
-- Name: frozen_c138a49103c44183a80f00328fa758ae_index; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
)
WITH (fillfactor='80', toast_tuple_target='8160');


--
-- Name: live_documents; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.live_documents (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
)
WITH (fillfactor='80', toast_tuple_target='8160');


--
-- Name: live_index; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.live_index (
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL
)
WITH (fillfactor='80', toast_tuple_target='8160');


--
-- Name: manifest; Type: TABLE; Schema: ciranda_views; Owner: -
--

CREATE TABLE ciranda_views.manifest (
    revision bigint NOT NULL,
    json text NOT NULL
);


--
-- Data for Name: ciranda_layout; Type: TABLE DATA; Schema: ciranda_log; Owner: -
--

INSERT INTO ciranda_log.ciranda_layout VALUES (1);


--
-- Data for Name: events; Type: TABLE DATA; Schema: ciranda_log; Owner: -
--

INSERT INTO ciranda_log.events VALUES (1, 1, '2026-12-27 10:07:13.580426+00', 1, '3487aa47-b3c9-47bb-b646-aa275651492d', '42cffa2a-c6fb-4e65-913b-263cbdaed398', true, 'stock-mug', 'StockReceived', NULL, NULL, 'api', NULL, '{"quantity":1000000,"on_hand":1000000,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (2, 1, '2026-12-27 10:07:13.598734+00', 1, 'b71cd839-7a8d-4be2-9199-cf22ce7515e1', '8f313b0b-1d4e-4718-8867-a65859973c2d', false, 'stock-A', 'StockReceived', NULL, NULL, 'api', NULL, '{"quantity":30,"on_hand":30,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (3, 1, '2026-12-27 10:07:13.598734+00', 1, 'e625192d-57e1-4bf3-80ee-07fa48523a96', '8f313b0b-1d4e-4718-8867-a65859973c2d', true, '_idempotency-2bf5497665b678f4fad0be1fcb99670e', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"1a22381a0edd6c84e6da2d2ef9618997","answer":{},"evidence":{"stream":"stock-A","version":1}}');
INSERT INTO ciranda_log.events VALUES (4, 1, '2026-12-27 10:07:13.735397+00', 1, '4f6820e4-6541-4712-b5d6-377c5f2ec360', '4d1ff5cb-ade7-4a2c-9801-e74b4ef92a3d', false, 'stock-B/é', 'StockCounted', NULL, NULL, 'api', NULL, '{"quantity":5,"on_hand":5,"reserved":0,"reason":"first count"}');
INSERT INTO ciranda_log.events VALUES (5, 1, '2026-12-27 10:07:13.735397+00', 1, '864aa1a5-c442-4fdb-9739-f801cf620893', '4d1ff5cb-ade7-4a2c-9801-e74b4ef92a3d', true, '_idempotency-bff27e7a7dcdcb7b72116ee95bd3b97f', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"87206698c1459355facbaeadcb651193","answer":{},"evidence":{"stream":"stock-B/é","version":1}}');
INSERT INTO ciranda_log.events VALUES (6, 1, '2026-12-27 10:07:13.872303+00', 1, 'e1d5accf-706f-46da-80c1-b15576c44f5e', '5fb236e9-7fc5-4c98-8fcc-5c8ac87dbecd', false, 'private-parcels', 'ContactRecorded', 'parcels', NULL, 'api', NULL, '{"contact":{"name":"A. Buyer","email":"buyer@example.com"},"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (7, 1, '2026-12-27 10:07:13.872303+00', 1, 'e8d107a3-7853-4eb9-9253-ff282dff8141', '5fb236e9-7fc5-4c98-8fcc-5c8ac87dbecd', false, 'order-parcels', 'OrderCreated', 'parcels', NULL, 'api', NULL, '{"customer_id":"c","currency":"GBP","ordered_at":"2010-12-01T08:26:00Z","dated_by_shop":true,"lines":[{"sku":"A","name":"Lantern","quantity":3,"unit_price":300,"discount":50,"tax":150},{"sku":"B/é","quantity":1,"unit_price":500},{"name":"Wrapping","quantity":1,"unit_price":100}],"shipping_fee":395,"total":1995,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (8, 1, '2026-12-27 10:07:13.872303+00', 1, '8b295b3a-51c8-49fb-8d09-7f87c250d0c1', '5fb236e9-7fc5-4c98-8fcc-5c8ac87dbecd', true, '_idempotency-9b6230542df3977fa754c7d0f4adeb7d', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"a5aaf23da75a5fbab151317bcd681ec8","answer":{"id":"parcels"},"evidence":{"stream":"order-parcels","version":1}}');
INSERT INTO ciranda_log.events VALUES (9, 2, '2026-12-27 10:07:13.88723+00', 1, 'efb4c275-47b2-4fc3-8009-f1a1ca284237', '9fb66fa3-c471-4b9e-8bcd-bb8839a394c5', false, 'stock-A', 'UnitsHeld', 'parcels', 'e8d107a3-7853-4eb9-9253-ff282dff8141', 'inventory', NULL, '{"quantity":3,"on_hand":30,"reserved":3}');
INSERT INTO ciranda_log.events VALUES (10, 2, '2026-12-27 10:07:13.88723+00', 1, '22e94f3b-e72c-4c01-b097-f09cfc653a26', '9fb66fa3-c471-4b9e-8bcd-bb8839a394c5', false, 'stock-B/é', 'UnitsHeld', 'parcels', 'e8d107a3-7853-4eb9-9253-ff282dff8141', 'inventory', NULL, '{"quantity":1,"on_hand":5,"reserved":1}');
INSERT INTO ciranda_log.events VALUES (11, 1, '2026-12-27 10:07:13.88723+00', 1, 'b8f5f8d0-9305-407b-8233-d35e036e93b6', '9fb66fa3-c471-4b9e-8bcd-bb8839a394c5', true, 'reservation-parcels', 'StockReserved', 'parcels', 'e8d107a3-7853-4eb9-9253-ff282dff8141', 'inventory', NULL, '{"items":[{"sku":"A","quantity":3},{"sku":"B/é","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (12, 1, '2026-12-27 10:07:13.902017+00', 1, 'e05564a8-38ea-4c41-b2d3-3d610a71d884', 'c3763a94-2b71-4b54-8fea-ee5e3ea068cb', false, 'customer-c', 'CustomerOrdered', 'parcels', 'b8f5f8d0-9305-407b-8233-d35e036e93b6', 'fraud', NULL, '{"ordered_at":"2010-12-01T08:26:00Z"}');
INSERT INTO ciranda_log.events VALUES (13, 1, '2026-12-27 10:07:13.902017+00', 1, 'ad98d265-33c4-4fa0-aaa6-782e5d833ce9', 'c3763a94-2b71-4b54-8fea-ee5e3ea068cb', true, 'screening-parcels', 'FraudCleared', 'parcels', 'b8f5f8d0-9305-407b-8233-d35e036e93b6', 'fraud', NULL, '{"rule":"none","counted_in":{"stream":"customer-c","version":1}}');
INSERT INTO ciranda_log.events VALUES (14, 1, '2026-12-27 10:07:13.920249+00', 1, 'f264499c-5a55-420f-981f-ff4f2706d65a', 'ce3314a7-7bf4-4d49-99bc-56249552159d', true, 'payment-parcels', 'PaymentRequested', 'parcels', 'ad98d265-33c4-4fa0-aaa6-782e5d833ce9', 'payment', NULL, '{"method":"card","amount":1995,"currency":"GBP","expires_at":null}');
INSERT INTO ciranda_log.events VALUES (15, 2, '2026-12-27 10:07:13.955921+00', 1, 'bab82759-5ff3-4935-aa8d-97d253ad6e57', 'd8d88a50-d5b4-4e76-b06a-ffa156eed015', false, 'payment-parcels', 'PaymentReceived', 'parcels', 'f264499c-5a55-420f-981f-ff4f2706d65a', 'payment', NULL, '{"amount":1995,"reference":"pi_0"}');
INSERT INTO ciranda_log.events VALUES (16, 3, '2026-12-27 10:07:13.955921+00', 1, 'e191e156-8490-49c2-9996-cb71dca45efc', 'd8d88a50-d5b4-4e76-b06a-ffa156eed015', true, 'payment-parcels', 'PaymentSucceeded', 'parcels', 'f264499c-5a55-420f-981f-ff4f2706d65a', 'payment', NULL, '{"amount":1995}');
INSERT INTO ciranda_log.events VALUES (17, 1, '2026-12-27 10:07:13.961492+00', 1, '81c0ac08-abf6-4de9-af60-32e3adb6fd4a', '44178c50-c038-4dfd-bd17-0019213bf47a', false, 'numbering-INV', 'NumberTaken', 'parcels', 'e191e156-8490-49c2-9996-cb71dca45efc', 'invoice', NULL, '{"number":1}');
INSERT INTO ciranda_log.events VALUES (18, 1, '2026-12-27 10:07:13.961492+00', 1, 'c7c82176-57df-436c-b3f0-f95b29b85dbe', '44178c50-c038-4dfd-bd17-0019213bf47a', true, 'invoice-parcels', 'InvoiceIssued', 'parcels', 'e191e156-8490-49c2-9996-cb71dca45efc', 'invoice', NULL, '{"invoice":{"series":"INV","number":1},"amount":1995}');
INSERT INTO ciranda_log.events VALUES (19, 1, '2026-12-27 10:07:13.962099+00', 1, '0f42b265-6b46-40d4-b2cd-7c18be161360', '0be89b6a-20f0-49f9-b136-76ee63322bd7', true, 'shipment-parcels', 'ShipmentRequested', 'parcels', 'e191e156-8490-49c2-9996-cb71dca45efc', 'shipping', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (20, 2, '2026-12-27 10:07:13.972996+00', 1, '3c6a6ec2-87f8-4306-bf82-e999af361f30', '6ac5ece6-23c2-4308-b649-4c6c45fd72b8', true, 'order-parcels', 'OrderPaid', 'parcels', '0f42b265-6b46-40d4-b2cd-7c18be161360', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (21, 1, '2026-12-27 10:07:14.005557+00', 1, '08a9f65f-eef8-48a2-992d-19435f59d005', '7614629d-0efb-4502-a3b6-c6c94d98516d', true, 'notification-parcels', 'NotificationSent', 'parcels', 'e8d107a3-7853-4eb9-9253-ff282dff8141', 'notification', NULL, '{"occasion":"created"}');
INSERT INTO ciranda_log.events VALUES (22, 2, '2026-12-27 10:07:14.081984+00', 1, 'f0478066-0cc2-48cf-a822-1c77773154bb', 'd0f678b7-b912-4ee3-bace-bfe8c80a1e81', true, 'notification-parcels', 'NotificationSent', 'parcels', '3c6a6ec2-87f8-4306-bf82-e999af361f30', 'notification', NULL, '{"occasion":"paid"}');
INSERT INTO ciranda_log.events VALUES (23, 2, '2026-12-27 10:07:14.189527+00', 1, '871ce10a-da33-44ad-a020-817fad3728b1', '9cbad1bc-f1c1-49d9-b53e-69301525bc0f', false, 'private-parcels', 'ContactChanged', 'parcels', NULL, 'api', NULL, '{"contact":{"name":"A. Buyer","email":"new@example.com","phone":"+44 20 7946 0000","address":{"line1":"1 High St","city":"Leeds","postal_code":"LS1 1AA","country":"GB"}}}');
INSERT INTO ciranda_log.events VALUES (24, 1, '2026-12-27 10:07:14.189527+00', 1, '5f931c04-8a1f-4c11-904f-7a1c4335200e', '9cbad1bc-f1c1-49d9-b53e-69301525bc0f', true, '_idempotency-4894c4b02a76cb21358ee8cf479b897b', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"10ac68e3033dfb6c6935b00b63ceebc0","answer":{},"evidence":{"stream":"private-parcels","version":2}}');
INSERT INTO ciranda_log.events VALUES (25, 2, '2026-12-27 10:07:14.26188+00', 1, '39a1f2d5-d2f4-483a-81b9-cbb74054228e', 'a5963d53-d321-4455-b788-d6247437ba46', false, 'shipment-parcels', 'ShipmentDispatched', 'parcels', NULL, 'api', NULL, '{"parcel":1,"carrier":"Post","tracking":"T1","lines":[{"line":1,"quantity":2}],"last":false}');
INSERT INTO ciranda_log.events VALUES (26, 1, '2026-12-27 10:07:14.26188+00', 1, 'de7899c5-1ea2-458f-bcf3-4c0215e3d399', 'a5963d53-d321-4455-b788-d6247437ba46', true, '_idempotency-1755bb76c1e2a39929a12aee38840b1b', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"f528ed5cded7d6d8e30851c2ad58228c","answer":{"parcel":1},"evidence":{"stream":"shipment-parcels","version":2}}');
INSERT INTO ciranda_log.events VALUES (27, 3, '2026-12-27 10:07:14.269072+00', 1, '26f6fb4e-e8f1-4665-a808-72aded8bb22c', '507a6b4d-b3dc-41dd-a25f-87bec6fefbf3', false, 'stock-A', 'UnitsDispatched', 'parcels', '39a1f2d5-d2f4-483a-81b9-cbb74054228e', 'inventory', NULL, '{"quantity":2,"on_hand":28,"reserved":1}');
INSERT INTO ciranda_log.events VALUES (28, 2, '2026-12-27 10:07:14.269072+00', 1, 'd33b6884-4001-447e-bda3-b960ac8e2423', '507a6b4d-b3dc-41dd-a25f-87bec6fefbf3', true, 'reservation-parcels', 'StockDispatched', 'parcels', '39a1f2d5-d2f4-483a-81b9-cbb74054228e', 'inventory', NULL, '{"parcel":1,"items":[{"sku":"A","quantity":2}]}');
INSERT INTO ciranda_log.events VALUES (29, 3, '2026-12-27 10:07:14.339434+00', 1, 'f7155486-fe8f-489c-8092-516d9dcc0b97', '3ec4525e-8ea6-45f7-88a0-0550a88ecb2e', true, 'notification-parcels', 'NotificationSent', 'parcels', '39a1f2d5-d2f4-483a-81b9-cbb74054228e', 'notification', NULL, '{"occasion":"dispatched","parcel":1}');
INSERT INTO ciranda_log.events VALUES (30, 3, '2026-12-27 10:07:14.455886+00', 1, 'bdc0d208-249e-478c-8b2a-557032c1d5dc', 'd460c206-a828-4bd4-ac2a-9f5460a52f96', false, 'shipment-parcels', 'ShipmentDelivered', 'parcels', NULL, 'api', NULL, '{"parcel":1}');
INSERT INTO ciranda_log.events VALUES (31, 1, '2026-12-27 10:07:14.455886+00', 1, 'b68f6d6e-a0cd-41f9-ad93-67583bb36f5a', 'd460c206-a828-4bd4-ac2a-9f5460a52f96', true, '_idempotency-8efd76112faf84adf0da23e3c113eb87', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"72b0fbec2047e1c1f2c61c433c90b6e1","answer":{},"evidence":{"stream":"shipment-parcels","version":3}}');
INSERT INTO ciranda_log.events VALUES (32, 4, '2026-12-27 10:07:14.577312+00', 1, '4fe8ac51-4a2c-4364-9acd-f109fdca5692', 'd9ebe028-08d9-4241-8bc4-ff99806c4a99', false, 'shipment-parcels', 'ShipmentFailed', 'parcels', NULL, 'api', NULL, '{"reason":"flood","lines":[{"line":1,"quantity":1},{"line":2,"quantity":1},{"line":3,"quantity":1}],"part_left":true}');
INSERT INTO ciranda_log.events VALUES (33, 1, '2026-12-27 10:07:14.577312+00', 1, 'e56b1bdf-0dde-4e17-ba2c-97e52ddb08a3', 'd9ebe028-08d9-4241-8bc4-ff99806c4a99', true, '_idempotency-95474011f42ab7d91f0432c3bcdd8d8e', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"230e7ce03e3332098c28cc86939aca8a","answer":{},"evidence":{"stream":"shipment-parcels","version":4}}');
INSERT INTO ciranda_log.events VALUES (65, 6, '2026-12-27 10:07:15.559589+00', 1, 'dfeb9a42-fafd-40c2-a8b2-81e8b1d30f47', '6e0116ea-1bf4-465c-bb77-37ed41a30e70', false, 'stock-A', 'UnitsHeld', 'erased', '5f20e3a2-7246-4cfa-85e7-be579749376c', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":1}');
INSERT INTO ciranda_log.events VALUES (34, 4, '2026-12-27 10:07:14.58404+00', 1, 'eeac93ea-3e6c-4176-b2df-57e8bf4f1987', '1d4e7db0-b808-495f-901a-e15aa72d7f57', true, 'payment-parcels', 'RefundRequested', 'parcels', '4fe8ac51-4a2c-4364-9acd-f109fdca5692', 'payment', NULL, '{"refund_id":1,"method":"card","amount":933,"currency":"GBP","cause":"not_shipped","lines":[{"line":1,"quantity":1,"amount":333,"tax":50},{"line":2,"quantity":1,"amount":500,"tax":0},{"line":3,"quantity":1,"amount":100,"tax":0}],"reason":"flood"}');
INSERT INTO ciranda_log.events VALUES (35, 4, '2026-12-27 10:07:14.586618+00', 1, '52da8320-bae9-46b7-9224-d26d90e14647', '94965632-f125-44eb-b546-fdcd53b49151', false, 'stock-A', 'UnitsReleased', 'parcels', '4fe8ac51-4a2c-4364-9acd-f109fdca5692', 'inventory', NULL, '{"quantity":1,"on_hand":28,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (36, 3, '2026-12-27 10:07:14.586618+00', 1, '5602f004-f92a-4329-a704-277d475eda4c', '94965632-f125-44eb-b546-fdcd53b49151', false, 'stock-B/é', 'UnitsReleased', 'parcels', '4fe8ac51-4a2c-4364-9acd-f109fdca5692', 'inventory', NULL, '{"quantity":1,"on_hand":5,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (37, 3, '2026-12-27 10:07:14.586618+00', 1, '5cd46fe7-3727-419e-ab37-5c9b7d6fc6bb', '94965632-f125-44eb-b546-fdcd53b49151', true, 'reservation-parcels', 'StockReleased', 'parcels', '4fe8ac51-4a2c-4364-9acd-f109fdca5692', 'inventory', NULL, '{"cause":{"reason":"shipment_failed","detail":"flood"},"items":[{"sku":"A","quantity":1},{"sku":"B/é","quantity":1}],"part_left":true}');
INSERT INTO ciranda_log.events VALUES (38, 3, '2026-12-27 10:07:14.597938+00', 1, 'a4bb6f71-5a1e-4907-b485-1cfb22ffaa31', 'a2989656-f955-4cc1-966b-5e2548ed3d9e', false, 'order-parcels', 'OrderShipped', 'parcels', '5cd46fe7-3727-419e-ab37-5c9b7d6fc6bb', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (39, 4, '2026-12-27 10:07:14.597938+00', 1, '0607926d-3969-422e-905a-2a0c625f04f3', 'a2989656-f955-4cc1-966b-5e2548ed3d9e', true, 'order-parcels', 'OrderDelivered', 'parcels', '5cd46fe7-3727-419e-ab37-5c9b7d6fc6bb', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (40, 5, '2026-12-27 10:07:14.603962+00', 1, '1fc4099c-6ef1-4fd2-83f7-b6a5fc7dbf7c', 'da350d36-bf1c-4195-88f8-56e7cb79e236', true, 'payment-parcels', 'RefundFailed', 'parcels', 'eeac93ea-3e6c-4176-b2df-57e8bf4f1987', 'payment', NULL, '{"refund_id":1,"detail":"charge_disputed"}');
INSERT INTO ciranda_log.events VALUES (41, 6, '2026-12-27 10:07:14.701031+00', 1, 'faf23f5a-baad-476a-a95d-cd3aa5358f56', 'c8cbaf65-2f62-4910-8d92-81413b61f267', false, 'payment-parcels', 'PaymentRefunded', 'parcels', NULL, 'api', NULL, '{"payout":1,"refund_id":1,"amount":933,"reference":"bank","settled":true,"invoiced":true,"lines":[{"line":1,"quantity":1,"amount":333,"tax":50},{"line":2,"quantity":1,"amount":500,"tax":0},{"line":3,"quantity":1,"amount":100,"tax":0}]}');
INSERT INTO ciranda_log.events VALUES (42, 1, '2026-12-27 10:07:14.701031+00', 1, 'cf11fe8f-1a8e-4a72-97be-5151a7274dbf', 'c8cbaf65-2f62-4910-8d92-81413b61f267', true, '_idempotency-fad20d9cb4ef7c2b3694aa24a09c295d', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"cded0ca6b4f9ac5b9e49402258ec3e6e","answer":{},"evidence":{"stream":"payment-parcels","version":6}}');
INSERT INTO ciranda_log.events VALUES (43, 1, '2026-12-27 10:07:14.711237+00', 1, 'd5e9352b-a87e-463d-8f0a-47e8d9264d91', '62f32ba2-e88b-457e-aab7-13e72d824242', false, 'numbering-CN', 'NumberTaken', 'parcels', 'faf23f5a-baad-476a-a95d-cd3aa5358f56', 'invoice', NULL, '{"number":1}');
INSERT INTO ciranda_log.events VALUES (44, 2, '2026-12-27 10:07:14.711237+00', 1, '785fad8c-ad88-4ea4-90c7-6ef9ae4d1200', '62f32ba2-e88b-457e-aab7-13e72d824242', true, 'invoice-parcels', 'CreditNoteIssued', 'parcels', 'faf23f5a-baad-476a-a95d-cd3aa5358f56', 'invoice', NULL, '{"credit_note":{"series":"CN","number":1},"amount":933,"payout":1,"refund_id":1,"lines":[{"line":1,"quantity":1,"amount":333,"tax":50},{"line":2,"quantity":1,"amount":500,"tax":0},{"line":3,"quantity":1,"amount":100,"tax":0}]}');
INSERT INTO ciranda_log.events VALUES (45, 4, '2026-12-27 10:07:14.773749+00', 1, 'd49bdd77-c77e-4a34-92b9-88c7ff748a06', 'e23cd1f9-1e62-49c9-9bf6-577d2ee02786', true, 'notification-parcels', 'NotificationSent', 'parcels', 'faf23f5a-baad-476a-a95d-cd3aa5358f56', 'notification', NULL, '{"occasion":"refunded","payout":1}');
INSERT INTO ciranda_log.events VALUES (46, 5, '2026-12-27 10:07:14.86798+00', 1, '23beb080-e32b-44bb-b302-85004f6f49e8', '92c58ce4-75e5-424f-be8d-8c8527a4a2bc', false, 'shipment-parcels', 'ReturnReceived', 'parcels', NULL, 'api', NULL, '{"return_id":1,"lines":[{"line":1,"quantity":1,"restock":true}]}');
INSERT INTO ciranda_log.events VALUES (47, 1, '2026-12-27 10:07:14.86798+00', 1, '9119cb42-13eb-4c1d-a7f5-e59adfa49c80', '92c58ce4-75e5-424f-be8d-8c8527a4a2bc', true, '_idempotency-ef0ec00f63b5722a097d8caf2361a0be', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"7b2d4e4f8d674537a8f8b59a19974338","answer":{},"evidence":{"stream":"shipment-parcels","version":5}}');
INSERT INTO ciranda_log.events VALUES (48, 5, '2026-12-27 10:07:14.880507+00', 1, 'f28a6eeb-6e94-4743-86fa-50979a2f0936', 'd6f14d5a-f113-482d-a821-6b36256d655a', false, 'stock-A', 'UnitsRestocked', 'parcels', '23beb080-e32b-44bb-b302-85004f6f49e8', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (49, 4, '2026-12-27 10:07:14.880507+00', 1, 'b8a64c4d-a351-4e34-b141-838d8b46ff6f', 'd6f14d5a-f113-482d-a821-6b36256d655a', true, 'reservation-parcels', 'StockReturned', 'parcels', '23beb080-e32b-44bb-b302-85004f6f49e8', 'inventory', NULL, '{"return_id":1,"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (50, 7, '2026-12-27 10:07:15.021366+00', 1, 'cd8f450f-cafc-4899-9cf5-06378a7a1dc8', '8b00347e-63bc-4ff4-99c4-ec17cfdcf42c', false, 'payment-parcels', 'RefundRequested', 'parcels', NULL, 'api', NULL, '{"refund_id":2,"method":"card","amount":333,"currency":"GBP","cause":"requested","lines":[{"line":1,"quantity":1,"amount":333,"tax":50}],"reason":"returned"}');
INSERT INTO ciranda_log.events VALUES (51, 1, '2026-12-27 10:07:15.021366+00', 1, '0724fee6-ebdc-4bbd-905e-0378b9d7b0d0', '8b00347e-63bc-4ff4-99c4-ec17cfdcf42c', true, '_idempotency-fe4651a1b34e60f70b1132837af53485', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"887fbe19765e05f743663f1b16f69399","answer":{"refund_id":2},"evidence":{"stream":"payment-parcels","version":7}}');
INSERT INTO ciranda_log.events VALUES (52, 8, '2026-12-27 10:07:15.036849+00', 1, '09c1196e-bd1e-4922-a613-fbbdfccb79da', 'df0fabc6-a076-4a54-aba9-f17ffdeb31c3', true, 'payment-parcels', 'PaymentRefunded', 'parcels', 'cd8f450f-cafc-4899-9cf5-06378a7a1dc8', 'payment', NULL, '{"payout":2,"refund_id":2,"amount":333,"reference":"re_0","settled":false,"invoiced":true,"lines":[{"line":1,"quantity":1,"amount":333,"tax":50}]}');
INSERT INTO ciranda_log.events VALUES (53, 2, '2026-12-27 10:07:15.050064+00', 1, '4d534912-11c1-4218-b63a-e07d3babf289', '6aa76047-8439-4e09-bd10-eda3353e52d6', false, 'numbering-CN', 'NumberTaken', 'parcels', '09c1196e-bd1e-4922-a613-fbbdfccb79da', 'invoice', NULL, '{"number":2}');
INSERT INTO ciranda_log.events VALUES (54, 3, '2026-12-27 10:07:15.050064+00', 1, '0fc3f0b3-32b3-4289-b336-0941fb21e517', '6aa76047-8439-4e09-bd10-eda3353e52d6', true, 'invoice-parcels', 'CreditNoteIssued', 'parcels', '09c1196e-bd1e-4922-a613-fbbdfccb79da', 'invoice', NULL, '{"credit_note":{"series":"CN","number":2},"amount":333,"payout":2,"refund_id":2,"lines":[{"line":1,"quantity":1,"amount":333,"tax":50}]}');
INSERT INTO ciranda_log.events VALUES (55, 5, '2026-12-27 10:07:15.114127+00', 1, '116c7639-a339-43eb-b107-618a6f808cc4', '2ca19879-7328-4c65-924c-0ddf47fc391a', true, 'notification-parcels', 'NotificationSent', 'parcels', '09c1196e-bd1e-4922-a613-fbbdfccb79da', 'notification', NULL, '{"occasion":"refunded","payout":2}');
INSERT INTO ciranda_log.events VALUES (56, 9, '2026-12-27 10:07:15.269362+00', 1, '62b78bfc-9461-472a-944b-c6d3afb994d4', 'fbb1e8b4-dc07-4aff-a58b-b9208e66f0cf', false, 'payment-parcels', 'RefundRequested', 'parcels', NULL, 'api', NULL, '{"refund_id":3,"method":"card","amount":10,"currency":"GBP","cause":"requested","lines":[],"reason":null}');
INSERT INTO ciranda_log.events VALUES (57, 1, '2026-12-27 10:07:15.269362+00', 1, 'e13131d8-0459-4f22-98ea-b3c33e7a3f43', 'fbb1e8b4-dc07-4aff-a58b-b9208e66f0cf', true, '_idempotency-264df24dfb3c3032c7cfdb054a352af2', 'RequestAnswered', 'parcels', NULL, 'api', NULL, '{"request":"46b6b39f5c747115c1a5fd77f56161a2","answer":{"refund_id":3},"evidence":{"stream":"payment-parcels","version":9}}');
INSERT INTO ciranda_log.events VALUES (58, 10, '2026-12-27 10:07:15.288584+00', 1, '389a3e1a-0a67-41c7-bfa3-92d6ff5696c9', '440d66fa-e4d3-4f49-b387-f6fc4bafd1f9', true, 'payment-parcels', 'PaymentRefunded', 'parcels', '62b78bfc-9461-472a-944b-c6d3afb994d4', 'payment', NULL, '{"payout":3,"refund_id":3,"amount":10,"reference":"re_1","settled":false,"invoiced":true,"lines":[]}');
INSERT INTO ciranda_log.events VALUES (59, 3, '2026-12-27 10:07:15.294602+00', 1, '64b70552-d053-488a-b6f0-d25915125c37', '9b7b1137-0d1d-4aba-afc9-afb43fcddb1e', false, 'numbering-CN', 'NumberTaken', 'parcels', '389a3e1a-0a67-41c7-bfa3-92d6ff5696c9', 'invoice', NULL, '{"number":3}');
INSERT INTO ciranda_log.events VALUES (60, 4, '2026-12-27 10:07:15.294602+00', 1, 'd826031d-577a-4fbc-aa66-d131fae89616', '9b7b1137-0d1d-4aba-afc9-afb43fcddb1e', true, 'invoice-parcels', 'CreditNoteIssued', 'parcels', '389a3e1a-0a67-41c7-bfa3-92d6ff5696c9', 'invoice', NULL, '{"credit_note":{"series":"CN","number":3},"amount":10,"payout":3,"refund_id":3,"lines":[]}');
INSERT INTO ciranda_log.events VALUES (61, 6, '2026-12-27 10:07:15.373936+00', 1, 'd78638af-a6e3-4946-939b-72bc37f04fa0', 'bffa0a85-f282-41ce-b59b-18cd36a74e2d', true, 'notification-parcels', 'NotificationSent', 'parcels', '389a3e1a-0a67-41c7-bfa3-92d6ff5696c9', 'notification', NULL, '{"occasion":"refunded","payout":3}');
INSERT INTO ciranda_log.events VALUES (63, 1, '2026-12-27 10:07:15.542064+00', 1, '5f20e3a2-7246-4cfa-85e7-be579749376c', 'cb921962-f934-4a56-935a-567a73d678d3', false, 'order-erased', 'OrderCreated', 'erased', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:15.542064Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (64, 1, '2026-12-27 10:07:15.542064+00', 1, 'd629a023-7537-4766-b755-7a8a14791d41', 'cb921962-f934-4a56-935a-567a73d678d3', true, '_idempotency-2722dfeeb29407a27177802e08a68a3c', 'RequestAnswered', 'erased', NULL, 'api', NULL, '{"request":"8385cf5c1e76604075f327fe66275e14","answer":{"id":"erased"},"evidence":{"stream":"order-erased","version":1}}');
INSERT INTO ciranda_log.events VALUES (66, 1, '2026-12-27 10:07:15.559589+00', 1, '04824248-deff-40f7-8a57-bc89010617f9', '6e0116ea-1bf4-465c-bb77-37ed41a30e70', true, 'reservation-erased', 'StockReserved', 'erased', '5f20e3a2-7246-4cfa-85e7-be579749376c', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (67, 1, '2026-12-27 10:07:15.570675+00', 1, 'f2ff11ad-63e9-4098-9103-d73fd0fd0f0f', '01d6dd88-9e67-4913-a549-4e4c9b56c5a4', true, 'screening-erased', 'FraudCleared', 'erased', '04824248-deff-40f7-8a57-bc89010617f9', 'fraud', NULL, '{"rule":"none"}');
INSERT INTO ciranda_log.events VALUES (68, 1, '2026-12-27 10:07:15.578616+00', 1, '8bfddc51-3ee9-49ad-b53a-d934dea1be82', '3573a2c4-01ba-4c6e-b559-d6481c4c45a3', true, 'payment-erased', 'PaymentRequested', 'erased', 'f2ff11ad-63e9-4098-9103-d73fd0fd0f0f', 'payment', NULL, '{"method":"card","amount":250,"currency":"GBP","expires_at":null}');
INSERT INTO ciranda_log.events VALUES (69, 2, '2026-12-27 10:07:15.584956+00', 1, '57474a8d-128e-4b41-a058-0da149811881', 'a18844ab-fd2c-43d7-9abf-a51ec14d6a58', false, 'payment-erased', 'PaymentReceived', 'erased', '8bfddc51-3ee9-49ad-b53a-d934dea1be82', 'payment', NULL, '{"amount":250,"reference":"pi_1"}');
INSERT INTO ciranda_log.events VALUES (70, 3, '2026-12-27 10:07:15.584956+00', 1, '4bace6ee-b24a-4c71-a8fc-3a24e375e27f', 'a18844ab-fd2c-43d7-9abf-a51ec14d6a58', true, 'payment-erased', 'PaymentSucceeded', 'erased', '8bfddc51-3ee9-49ad-b53a-d934dea1be82', 'payment', NULL, '{"amount":250}');
INSERT INTO ciranda_log.events VALUES (71, 2, '2026-12-27 10:07:15.588429+00', 1, '9535951f-aecc-4dab-bcc8-2edd90651752', '4f60e09b-eaa4-4b4c-8fec-d952c951775d', false, 'numbering-INV', 'NumberTaken', 'erased', '4bace6ee-b24a-4c71-a8fc-3a24e375e27f', 'invoice', NULL, '{"number":2}');
INSERT INTO ciranda_log.events VALUES (72, 1, '2026-12-27 10:07:15.588429+00', 1, '5fbe68a7-c644-46cc-9592-d243a24bd2e6', '4f60e09b-eaa4-4b4c-8fec-d952c951775d', true, 'invoice-erased', 'InvoiceIssued', 'erased', '4bace6ee-b24a-4c71-a8fc-3a24e375e27f', 'invoice', NULL, '{"invoice":{"series":"INV","number":2},"amount":250}');
INSERT INTO ciranda_log.events VALUES (73, 1, '2026-12-27 10:07:15.58973+00', 1, '79165ff3-0fa2-480f-8805-c92a269aed86', '477cb448-c6eb-4f0f-abc8-69b3f680ff62', true, 'shipment-erased', 'ShipmentRequested', 'erased', '4bace6ee-b24a-4c71-a8fc-3a24e375e27f', 'shipping', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (74, 2, '2026-12-27 10:07:15.598772+00', 1, 'f8fb9e15-19d9-45fd-bec0-c8eb4f469796', '70d133e5-1e18-429e-8af8-234e719ee588', true, 'order-erased', 'OrderPaid', 'erased', '79165ff3-0fa2-480f-8805-c92a269aed86', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (75, 3, '2026-12-27 10:07:15.73616+00', 1, 'd88ee976-1b41-4ef6-81c9-a011f310212f', '5ff62864-e678-4554-8f3e-bbce5e3c974d', false, 'order-erased', 'CancellationRequested', 'erased', NULL, 'api', NULL, '{"reason":"too dear"}');
INSERT INTO ciranda_log.events VALUES (76, 1, '2026-12-27 10:07:15.73616+00', 1, '4756189b-e8b3-494c-896e-f83c619f200d', '5ff62864-e678-4554-8f3e-bbce5e3c974d', true, '_idempotency-fa35c7e77e66ac5207852a472afcf26e', 'RequestAnswered', 'erased', NULL, 'api', NULL, '{"request":"038467d5c3748cb2bf0ad925f1c317ac","answer":{},"evidence":{"stream":"order-erased","version":3}}');
INSERT INTO ciranda_log.events VALUES (77, 2, '2026-12-27 10:07:15.746141+00', 1, '64b8ba6a-d197-47d9-a252-5e3849f54449', 'dc4ed0fa-c424-4f3b-bbd7-16e095f7b0c0', true, 'shipment-erased', 'ShipmentCancelled', 'erased', 'd88ee976-1b41-4ef6-81c9-a011f310212f', 'shipping', NULL, '{"reason":"too dear","lines":[{"line":1,"quantity":1}],"part_left":false}');
INSERT INTO ciranda_log.events VALUES (78, 4, '2026-12-27 10:07:15.754805+00', 1, 'ade8dbc6-a476-454f-9b1f-1dda95d52869', '83d26604-1c50-40b5-92e7-3ac9628e1e27', true, 'payment-erased', 'RefundRequested', 'erased', '64b8ba6a-d197-47d9-a252-5e3849f54449', 'payment', NULL, '{"refund_id":1,"method":"card","amount":250,"currency":"GBP","cause":"not_shipped","lines":[{"line":1,"quantity":1,"amount":250,"tax":0}],"reason":"too dear"}');
INSERT INTO ciranda_log.events VALUES (79, 7, '2026-12-27 10:07:15.755501+00', 1, 'a27f6473-a1de-4067-913e-373423c0ca24', 'a3fd2844-3471-41e4-a3c2-144f5a9680ea', false, 'stock-A', 'UnitsReleased', 'erased', '64b8ba6a-d197-47d9-a252-5e3849f54449', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (80, 2, '2026-12-27 10:07:15.755501+00', 1, 'c28d7d91-7d90-4c3f-8065-034571b7b20e', 'a3fd2844-3471-41e4-a3c2-144f5a9680ea', true, 'reservation-erased', 'StockReleased', 'erased', '64b8ba6a-d197-47d9-a252-5e3849f54449', 'inventory', NULL, '{"cause":{"reason":"requested","detail":"too dear"},"items":[{"sku":"A","quantity":1}],"part_left":false}');
INSERT INTO ciranda_log.events VALUES (81, 4, '2026-12-27 10:07:15.774199+00', 1, '34a7d4aa-a4d9-41ff-8017-18e351d6246e', 'ae169903-f61c-49f0-9e66-f8a33feda47f', true, 'order-erased', 'OrderCancelled', 'erased', 'c28d7d91-7d90-4c3f-8065-034571b7b20e', 'order', NULL, '{"reason":"requested","detail":"too dear"}');
INSERT INTO ciranda_log.events VALUES (82, 5, '2026-12-27 10:07:15.785968+00', 1, 'a7ae89ec-ea19-47a0-9125-b753f409ee8f', 'c0a5a76e-1219-42e9-87bc-94510afd0781', true, 'payment-erased', 'PaymentRefunded', 'erased', 'ade8dbc6-a476-454f-9b1f-1dda95d52869', 'payment', NULL, '{"payout":1,"refund_id":1,"amount":250,"reference":"re_2","settled":false,"invoiced":true,"lines":[{"line":1,"quantity":1,"amount":250,"tax":0}]}');
INSERT INTO ciranda_log.events VALUES (83, 4, '2026-12-27 10:07:15.801607+00', 1, '2820ed63-499b-4e49-bbb8-ed6f4feba328', 'c812fcb4-c4a6-4fdd-a34e-3fd7d3f7bf78', false, 'numbering-CN', 'NumberTaken', 'erased', 'a7ae89ec-ea19-47a0-9125-b753f409ee8f', 'invoice', NULL, '{"number":4}');
INSERT INTO ciranda_log.events VALUES (84, 2, '2026-12-27 10:07:15.801607+00', 1, '14c59c50-56a0-4574-94b5-f8c8e6fc3074', 'c812fcb4-c4a6-4fdd-a34e-3fd7d3f7bf78', true, 'invoice-erased', 'CreditNoteIssued', 'erased', 'a7ae89ec-ea19-47a0-9125-b753f409ee8f', 'invoice', NULL, '{"credit_note":{"series":"CN","number":4},"amount":250,"payout":1,"refund_id":1,"lines":[{"line":1,"quantity":1,"amount":250,"tax":0}]}');
INSERT INTO ciranda_log.events VALUES (85, 2, '2026-12-27 10:07:15.945527+00', 1, '534f69af-763c-41b3-8af5-41b04d7ba698', 'eb6d379b-81e3-466e-a3d6-372f28da7fdd', false, 'private-erased', 'ContactErased', 'erased', NULL, 'api', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (86, 1, '2026-12-27 10:07:15.945527+00', 1, '95eabdd5-1d4d-482e-bb8b-778457639713', 'eb6d379b-81e3-466e-a3d6-372f28da7fdd', true, '_idempotency-0f6a0a1244ea6827a92215f021de2f84', 'RequestAnswered', 'erased', NULL, 'api', NULL, '{"request":"04912df6659b1a6fa3e29a880ed3b83e","answer":{},"evidence":{"stream":"private-erased","version":2}}');
INSERT INTO ciranda_log.events VALUES (62, 1, '2026-12-27 10:07:15.542064+00', 1, '26a56bfa-31ba-4066-b1ff-3bbe74b0ef6c', 'cb921962-f934-4a56-935a-567a73d678d3', false, 'private-erased', 'ContactRecorded', 'erased', NULL, 'api', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (87, 1, '2026-12-27 10:07:16.080509+00', 1, 'cdc334d1-7fba-4228-ac84-a28ee9231f55', '2ed2e75c-c981-45ec-b723-d0e0d85ad1be', false, 'private-declined', 'ContactRecorded', 'declined', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa_chargeDeclined"}');
INSERT INTO ciranda_log.events VALUES (88, 1, '2026-12-27 10:07:16.080509+00', 1, '21cfa53d-d855-4e39-bf72-4b0298f48243', '2ed2e75c-c981-45ec-b723-d0e0d85ad1be', false, 'order-declined', 'OrderCreated', 'declined', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:16.080509Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (89, 1, '2026-12-27 10:07:16.080509+00', 1, 'db91a360-5a24-4e50-abbf-72b27c670df8', '2ed2e75c-c981-45ec-b723-d0e0d85ad1be', true, '_idempotency-aa3abff5d65b017c5d6ad081f920c215', 'RequestAnswered', 'declined', NULL, 'api', NULL, '{"request":"520d4dacfd76e1ec1c6cb5f7bb8b738a","answer":{"id":"declined"},"evidence":{"stream":"order-declined","version":1}}');
INSERT INTO ciranda_log.events VALUES (90, 8, '2026-12-27 10:07:16.08812+00', 1, 'fc9e0f22-02b6-4915-805c-b75058603ffa', '298a36f7-a428-46bb-b90a-021b4b60a572', false, 'stock-A', 'UnitsHeld', 'declined', '21cfa53d-d855-4e39-bf72-4b0298f48243', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":1}');
INSERT INTO ciranda_log.events VALUES (91, 1, '2026-12-27 10:07:16.08812+00', 1, '6328ebd3-096e-4a3a-990b-3f847cecc3da', '298a36f7-a428-46bb-b90a-021b4b60a572', true, 'reservation-declined', 'StockReserved', 'declined', '21cfa53d-d855-4e39-bf72-4b0298f48243', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (92, 1, '2026-12-27 10:07:16.097062+00', 1, 'f3d32929-7e57-43c1-9363-d53b7f65c378', 'c7385d15-245c-4353-9fc6-85e38960b1ad', true, 'screening-declined', 'FraudCleared', 'declined', '6328ebd3-096e-4a3a-990b-3f847cecc3da', 'fraud', NULL, '{"rule":"none"}');
INSERT INTO ciranda_log.events VALUES (93, 1, '2026-12-27 10:07:16.11514+00', 1, 'c6668d26-5776-4f68-bbd1-4c4192e74afa', '5861f72a-fc70-4161-86b8-0a782d0cfdbd', true, 'payment-declined', 'PaymentRequested', 'declined', 'f3d32929-7e57-43c1-9363-d53b7f65c378', 'payment', NULL, '{"method":"card","amount":250,"currency":"GBP","expires_at":null}');
INSERT INTO ciranda_log.events VALUES (94, 2, '2026-12-27 10:07:16.123258+00', 1, '32cdbd9b-993d-4694-934e-d65766ae72b4', 'f0a7024a-3ba0-4887-99c1-ba0609a0420e', true, 'payment-declined', 'PaymentFailed', 'declined', 'c6668d26-5776-4f68-bbd1-4c4192e74afa', 'payment', NULL, '{"reason":"payment_declined","detail":"card_declined"}');
INSERT INTO ciranda_log.events VALUES (95, 9, '2026-12-27 10:07:16.13058+00', 1, '3c923069-26a4-47a9-8882-b3070c7c6d08', 'fe666980-b0fb-4268-8f11-83e791e18bd5', false, 'stock-A', 'UnitsReleased', 'declined', '32cdbd9b-993d-4694-934e-d65766ae72b4', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":0}');
INSERT INTO ciranda_log.events VALUES (96, 2, '2026-12-27 10:07:16.13058+00', 1, '91785e2a-9e5d-4658-bf36-0c972b42afc0', 'fe666980-b0fb-4268-8f11-83e791e18bd5', true, 'reservation-declined', 'StockReleased', 'declined', '32cdbd9b-993d-4694-934e-d65766ae72b4', 'inventory', NULL, '{"cause":{"reason":"payment_declined","detail":"card_declined"},"items":[{"sku":"A","quantity":1}],"part_left":false}');
INSERT INTO ciranda_log.events VALUES (97, 2, '2026-12-27 10:07:16.132876+00', 1, '0e3d070e-ac8d-4111-bcad-a39e3f8dd01b', '909ac887-e7dd-4d54-9d56-2d42069f3d66', true, 'order-declined', 'OrderCancelled', 'declined', '91785e2a-9e5d-4658-bf36-0c972b42afc0', 'order', NULL, '{"reason":"payment_declined","detail":"card_declined"}');
INSERT INTO ciranda_log.events VALUES (98, 1, '2026-12-27 10:07:16.309385+00', 1, 'd0962013-a6af-4703-9863-df85832f7547', 'd70f58f8-fcb4-4773-b36e-e7deb0675b15', false, 'private-held', 'ContactRecorded', 'held', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (99, 1, '2026-12-27 10:07:16.309385+00', 1, '90cf935f-bec5-43b4-b506-1a4fe36cf6f1', 'd70f58f8-fcb4-4773-b36e-e7deb0675b15', false, 'order-held', 'OrderCreated', 'held', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:16.309385Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":200000}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (100, 1, '2026-12-27 10:07:16.309385+00', 1, '03d2852f-b2eb-4c6f-975d-d78b47237e34', 'd70f58f8-fcb4-4773-b36e-e7deb0675b15', true, '_idempotency-7ceed391f6e6511371be57448c533670', 'RequestAnswered', 'held', NULL, 'api', NULL, '{"request":"d2c815dc46e88d692c7861c73fd24db4","answer":{"id":"held"},"evidence":{"stream":"order-held","version":1}}');
INSERT INTO ciranda_log.events VALUES (101, 10, '2026-12-27 10:07:16.319276+00', 1, '256ac197-9b26-45a7-9895-d6c517f2d414', 'd389d723-c34d-4ce4-a574-9157ef1ece2f', false, 'stock-A', 'UnitsHeld', 'held', '90cf935f-bec5-43b4-b506-1a4fe36cf6f1', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":1}');
INSERT INTO ciranda_log.events VALUES (102, 1, '2026-12-27 10:07:16.319276+00', 1, '4dbc3747-e735-4530-9834-72127b1c7953', 'd389d723-c34d-4ce4-a574-9157ef1ece2f', true, 'reservation-held', 'StockReserved', 'held', '90cf935f-bec5-43b4-b506-1a4fe36cf6f1', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (103, 1, '2026-12-27 10:07:16.330163+00', 1, 'e3ff584a-36e6-4e0b-a326-2c5a01d12fd4', 'cc637f7c-a2cb-4550-87ca-c3464b501d3c', true, 'screening-held', 'FraudHeld', 'held', '4dbc3747-e735-4530-9834-72127b1c7953', 'fraud', NULL, '{"rule":"amount","review_by":"2116-12-27T22:07:16.330163Z"}');
INSERT INTO ciranda_log.events VALUES (104, 1, '2026-12-27 10:07:16.4559+00', 1, '1cf75753-1e24-46c2-b7ac-0dddffaaaba0', 'f0bdaf37-361d-4e2c-b8f0-f7a9e41d8753', false, 'private-approved', 'ContactRecorded', 'approved', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (105, 1, '2026-12-27 10:07:16.4559+00', 1, '9873047b-f6ef-427a-902f-e2fa04393f56', 'f0bdaf37-361d-4e2c-b8f0-f7a9e41d8753', false, 'order-approved', 'OrderCreated', 'approved', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:16.455900Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":200000}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (106, 1, '2026-12-27 10:07:16.4559+00', 1, 'da9803db-ccf2-4e2c-b47a-076106b5feee', 'f0bdaf37-361d-4e2c-b8f0-f7a9e41d8753', true, '_idempotency-531d9af6a975d8c74905be91fb21cfd6', 'RequestAnswered', 'approved', NULL, 'api', NULL, '{"request":"7dc8a506d3ea03a1f4807a06e6d00af2","answer":{"id":"approved"},"evidence":{"stream":"order-approved","version":1}}');
INSERT INTO ciranda_log.events VALUES (107, 11, '2026-12-27 10:07:16.467559+00', 1, '0d9184f7-3463-4408-ad36-d1dc48840067', 'b5dbc23b-b446-43ef-a787-0a02384d9e66', false, 'stock-A', 'UnitsHeld', 'approved', '9873047b-f6ef-427a-902f-e2fa04393f56', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":2}');
INSERT INTO ciranda_log.events VALUES (108, 1, '2026-12-27 10:07:16.467559+00', 1, 'd7b01967-a6e2-4c0a-bc76-9cac3f5862d5', 'b5dbc23b-b446-43ef-a787-0a02384d9e66', true, 'reservation-approved', 'StockReserved', 'approved', '9873047b-f6ef-427a-902f-e2fa04393f56', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (109, 1, '2026-12-27 10:07:16.473983+00', 1, '8d51c0ce-beeb-4b68-b85d-0199da151dd7', '7965ef28-9039-46f5-8650-e822999328f9', true, 'screening-approved', 'FraudHeld', 'approved', 'd7b01967-a6e2-4c0a-bc76-9cac3f5862d5', 'fraud', NULL, '{"rule":"amount","review_by":"2116-12-27T22:07:16.473983Z"}');
INSERT INTO ciranda_log.events VALUES (110, 2, '2026-12-27 10:07:16.591394+00', 1, 'ec81e225-f9c8-4d75-b587-685767c9dd88', '59639fed-0a88-4030-8967-3967f86d17b0', false, 'screening-approved', 'FraudCleared', 'approved', NULL, 'api', NULL, '{"rule":"review"}');
INSERT INTO ciranda_log.events VALUES (111, 1, '2026-12-27 10:07:16.591394+00', 1, '8c85d807-9401-4347-9aea-a6d04902eae9', '59639fed-0a88-4030-8967-3967f86d17b0', true, '_idempotency-c553d1f36513eb816335228c751e49a7', 'RequestAnswered', 'approved', NULL, 'api', NULL, '{"request":"2eede5512a8535c4134eb634cde2aba0","answer":{},"evidence":{"stream":"screening-approved","version":2}}');
INSERT INTO ciranda_log.events VALUES (112, 1, '2026-12-27 10:07:16.600083+00', 1, '56d49b0a-0299-49e9-831b-d9e1f7b12e86', 'e7adfb6e-e37a-4b4a-9b23-1817c12a2325', true, 'payment-approved', 'PaymentRequested', 'approved', 'ec81e225-f9c8-4d75-b587-685767c9dd88', 'payment', NULL, '{"method":"card","amount":200000,"currency":"GBP","expires_at":null}');
INSERT INTO ciranda_log.events VALUES (113, 2, '2026-12-27 10:07:16.613746+00', 1, '70dd68bc-e182-4f85-b535-44b97cfc88cb', '383b3b49-9ceb-4d99-b726-cc63a90a3cae', false, 'payment-approved', 'PaymentReceived', 'approved', '56d49b0a-0299-49e9-831b-d9e1f7b12e86', 'payment', NULL, '{"amount":200000,"reference":"pi_3"}');
INSERT INTO ciranda_log.events VALUES (114, 3, '2026-12-27 10:07:16.613746+00', 1, '9cb27ef4-8d2f-4338-9b46-54b2b3bbd5b8', '383b3b49-9ceb-4d99-b726-cc63a90a3cae', true, 'payment-approved', 'PaymentSucceeded', 'approved', '56d49b0a-0299-49e9-831b-d9e1f7b12e86', 'payment', NULL, '{"amount":200000}');
INSERT INTO ciranda_log.events VALUES (115, 1, '2026-12-27 10:07:16.623898+00', 1, '64e14cfb-a187-4892-ab17-e8885ca1082c', '7493fb39-eb0e-43cd-b5dd-15f679097402', true, 'shipment-approved', 'ShipmentRequested', 'approved', '9cb27ef4-8d2f-4338-9b46-54b2b3bbd5b8', 'shipping', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (116, 3, '2026-12-27 10:07:16.624559+00', 1, '4f3de0c6-9c4d-4b97-8f77-75496a51628f', 'df5065ac-19b8-4399-b268-e93ded0583a5', false, 'numbering-INV', 'NumberTaken', 'approved', '9cb27ef4-8d2f-4338-9b46-54b2b3bbd5b8', 'invoice', NULL, '{"number":3}');
INSERT INTO ciranda_log.events VALUES (117, 1, '2026-12-27 10:07:16.624559+00', 1, '945dcb83-918c-4ac7-87ac-e4f064697efc', 'df5065ac-19b8-4399-b268-e93ded0583a5', true, 'invoice-approved', 'InvoiceIssued', 'approved', '9cb27ef4-8d2f-4338-9b46-54b2b3bbd5b8', 'invoice', NULL, '{"invoice":{"series":"INV","number":3},"amount":200000}');
INSERT INTO ciranda_log.events VALUES (118, 2, '2026-12-27 10:07:16.635042+00', 1, '9f156f48-46e4-41d2-b6d4-d6659d79807c', '8f20a835-6d53-4b30-a91e-40f25bfcea07', true, 'order-approved', 'OrderPaid', 'approved', '64e14cfb-a187-4892-ab17-e8885ca1082c', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (119, 1, '2026-12-27 10:07:16.774425+00', 1, '5d3177b9-868b-430a-ab80-f8d9ad529109', 'd6ad38a4-3b99-49ef-946a-31994615619b', false, 'private-rejected', 'ContactRecorded', 'rejected', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (120, 1, '2026-12-27 10:07:16.774425+00', 1, '2cdf1b98-008f-4fe8-b77e-ec1b28f5ba0b', 'd6ad38a4-3b99-49ef-946a-31994615619b', false, 'order-rejected', 'OrderCreated', 'rejected', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:16.774425Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":200000}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (121, 1, '2026-12-27 10:07:16.774425+00', 1, '70fd1f58-4212-4658-9b20-8d8de06a4aa5', 'd6ad38a4-3b99-49ef-946a-31994615619b', true, '_idempotency-9caceb640129b2023c94c917dda3186a', 'RequestAnswered', 'rejected', NULL, 'api', NULL, '{"request":"952c2bb78fb48241ffc1e337a2d1cced","answer":{"id":"rejected"},"evidence":{"stream":"order-rejected","version":1}}');
INSERT INTO ciranda_log.events VALUES (122, 12, '2026-12-27 10:07:16.782948+00', 1, '8124742f-d778-4bd7-8358-cb3239d30613', '8fc914e8-df2f-4e32-848c-89c309d62c0a', false, 'stock-A', 'UnitsHeld', 'rejected', '2cdf1b98-008f-4fe8-b77e-ec1b28f5ba0b', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":3}');
INSERT INTO ciranda_log.events VALUES (123, 1, '2026-12-27 10:07:16.782948+00', 1, '45aa3886-7ed6-4216-896e-9c7be8c6846d', '8fc914e8-df2f-4e32-848c-89c309d62c0a', true, 'reservation-rejected', 'StockReserved', 'rejected', '2cdf1b98-008f-4fe8-b77e-ec1b28f5ba0b', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (124, 1, '2026-12-27 10:07:16.794655+00', 1, '7f5bdbd8-d0d0-4007-8aa9-763e0723950e', '2652ddbe-5c4b-40af-b065-4a2efeb13118', true, 'screening-rejected', 'FraudHeld', 'rejected', '45aa3886-7ed6-4216-896e-9c7be8c6846d', 'fraud', NULL, '{"rule":"amount","review_by":"2116-12-27T22:07:16.794655Z"}');
INSERT INTO ciranda_log.events VALUES (125, 2, '2026-12-27 10:07:16.902176+00', 1, 'e5356f69-3746-48f2-b857-6800c2cd509d', 'fcf9bd3e-b1ec-42d6-88bd-9d0780ad1f5c', false, 'screening-rejected', 'FraudRejected', 'rejected', NULL, 'api', NULL, '{"rule":"review","note":"stolen card"}');
INSERT INTO ciranda_log.events VALUES (126, 1, '2026-12-27 10:07:16.902176+00', 1, 'c995964c-1fa7-4263-8e66-65a2c802e654', 'fcf9bd3e-b1ec-42d6-88bd-9d0780ad1f5c', true, '_idempotency-271f89025c73f0dd7d90ec43b3405746', 'RequestAnswered', 'rejected', NULL, 'api', NULL, '{"request":"5030ac8adf997d9ebb3266126605efaa","answer":{},"evidence":{"stream":"screening-rejected","version":2}}');
INSERT INTO ciranda_log.events VALUES (127, 13, '2026-12-27 10:07:16.910493+00', 1, 'd2ed9232-3305-4887-a78a-d6364ceb4d69', 'a9dd0b4d-619b-47b0-9546-896212da671a', false, 'stock-A', 'UnitsReleased', 'rejected', 'e5356f69-3746-48f2-b857-6800c2cd509d', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":2}');
INSERT INTO ciranda_log.events VALUES (128, 2, '2026-12-27 10:07:16.910493+00', 1, 'ce38835b-841c-43df-88c6-30cd22cb684f', 'a9dd0b4d-619b-47b0-9546-896212da671a', true, 'reservation-rejected', 'StockReleased', 'rejected', 'e5356f69-3746-48f2-b857-6800c2cd509d', 'inventory', NULL, '{"cause":{"reason":"fraud","detail":"rejected on review"},"items":[{"sku":"A","quantity":1}],"part_left":false}');
INSERT INTO ciranda_log.events VALUES (129, 1, '2026-12-27 10:07:16.914409+00', 1, 'e3dca7cb-c526-4841-a8e5-bf0c17191226', '4940751d-2455-4fa5-81c3-baf1dcc7160b', true, 'payment-rejected', 'PaymentAbandoned', 'rejected', 'e5356f69-3746-48f2-b857-6800c2cd509d', 'payment', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (130, 2, '2026-12-27 10:07:16.920823+00', 1, 'f479be36-8a38-412b-ba47-f12ff5c70cc3', '9016990a-2fcd-46b8-9400-8ad90d340e3f', true, 'order-rejected', 'OrderCancelled', 'rejected', 'ce38835b-841c-43df-88c6-30cd22cb684f', 'order', NULL, '{"reason":"fraud","detail":"rejected on review"}');
INSERT INTO ciranda_log.events VALUES (131, 1, '2026-12-27 10:07:17.049866+00', 1, '7904d20f-8939-4e10-8396-edf63e86e654', '40e03a63-5aa8-4973-b8f3-a739bafbfaf0', false, 'order-unpaid', 'OrderCreated', 'unpaid', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:17.049866Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (132, 1, '2026-12-27 10:07:17.049866+00', 1, '240567ba-ea37-4be7-b67d-f5c2a8aeef0c', '40e03a63-5aa8-4973-b8f3-a739bafbfaf0', true, '_idempotency-cd0fabba29f382dd8e352a2b29361c98', 'RequestAnswered', 'unpaid', NULL, 'api', NULL, '{"request":"0ce97182a5f1cf46268fa2a048d16e18","answer":{"id":"unpaid"},"evidence":{"stream":"order-unpaid","version":1}}');
INSERT INTO ciranda_log.events VALUES (133, 14, '2026-12-27 10:07:17.055757+00', 1, 'ab72bfea-b26b-4b07-82f7-f6319cc01e36', '720b43da-705f-4b8e-aa8f-4df5372f9940', false, 'stock-A', 'UnitsHeld', 'unpaid', '7904d20f-8939-4e10-8396-edf63e86e654', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":3}');
INSERT INTO ciranda_log.events VALUES (134, 1, '2026-12-27 10:07:17.055757+00', 1, '270aa7a9-0e3c-4af0-b27a-35f019258517', '720b43da-705f-4b8e-aa8f-4df5372f9940', true, 'reservation-unpaid', 'StockReserved', 'unpaid', '7904d20f-8939-4e10-8396-edf63e86e654', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (135, 1, '2026-12-27 10:07:17.064147+00', 1, '144cf06e-cf76-4145-928b-6ca3a37b5eac', 'bbb6e5c5-92ed-4cf7-b6e7-21228f66d1b7', true, 'screening-unpaid', 'FraudCleared', 'unpaid', '270aa7a9-0e3c-4af0-b27a-35f019258517', 'fraud', NULL, '{"rule":"none"}');
INSERT INTO ciranda_log.events VALUES (136, 1, '2026-12-27 10:07:17.07057+00', 1, '7842eb76-001d-4108-8235-1e5bf64c20d7', 'd4f890eb-f775-4875-92fa-df3d61a65ec1', true, 'payment-unpaid', 'PaymentRequested', 'unpaid', '144cf06e-cf76-4145-928b-6ca3a37b5eac', 'payment', NULL, '{"method":"external","amount":250,"currency":"GBP","expires_at":"2116-12-27T22:07:17.064147Z"}');
INSERT INTO ciranda_log.events VALUES (137, 1, '2026-12-27 10:07:17.173332+00', 1, 'b7f1ee5a-7c43-474e-951d-c00eef6a42a6', 'f59eed5c-dd23-4b4e-9a09-4026e01b8809', false, 'order-owed', 'OrderCreated', 'owed', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:17.173332Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":false,"expires_at":"2100-01-01T00:00:00Z"},"notify":true}');
INSERT INTO ciranda_log.events VALUES (138, 1, '2026-12-27 10:07:17.173332+00', 1, 'fca7ad92-47e1-4cb5-997e-4b8a26b3c583', 'f59eed5c-dd23-4b4e-9a09-4026e01b8809', true, '_idempotency-e1bba05157a9c86f5b62bec20e3b5994', 'RequestAnswered', 'owed', NULL, 'api', NULL, '{"request":"fdd9b89cb293ba085ed59559f3b177a2","answer":{"id":"owed"},"evidence":{"stream":"order-owed","version":1}}');
INSERT INTO ciranda_log.events VALUES (139, 15, '2026-12-27 10:07:17.179336+00', 1, 'a33726f6-9cb4-4e10-9246-6d8e5a742cb8', '9eb0cc6f-1341-4421-88dc-041f170d3fec', false, 'stock-A', 'UnitsHeld', 'owed', 'b7f1ee5a-7c43-474e-951d-c00eef6a42a6', 'inventory', NULL, '{"quantity":1,"on_hand":29,"reserved":4}');
INSERT INTO ciranda_log.events VALUES (140, 1, '2026-12-27 10:07:17.179336+00', 1, '90d94939-4e38-447f-826b-93cb1732ca80', '9eb0cc6f-1341-4421-88dc-041f170d3fec', true, 'reservation-owed', 'StockReserved', 'owed', 'b7f1ee5a-7c43-474e-951d-c00eef6a42a6', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (141, 1, '2026-12-27 10:07:17.187533+00', 1, '5c7d992d-7b6c-4c8c-a691-4f153a00b1de', 'd01a67fc-77d3-49f5-b261-e2ee2ce6c85d', true, 'screening-owed', 'FraudCleared', 'owed', '90d94939-4e38-447f-826b-93cb1732ca80', 'fraud', NULL, '{"rule":"none"}');
INSERT INTO ciranda_log.events VALUES (142, 1, '2026-12-27 10:07:17.194791+00', 1, '49361e5b-3e2b-4933-9678-992f3d425ff9', 'f9d77e19-4183-4b2d-94fa-96972f497672', true, 'payment-owed', 'PaymentRequested', 'owed', '5c7d992d-7b6c-4c8c-a691-4f153a00b1de', 'payment', NULL, '{"method":"external","amount":250,"currency":"GBP","expires_at":"2100-01-01T00:00:00Z"}');
INSERT INTO ciranda_log.events VALUES (143, 2, '2026-12-27 10:07:17.318993+00', 1, 'aaee53a7-e0aa-48d6-ba7e-b2f67a409266', 'a383447b-cd4a-44a3-8bd7-6b307a7ee7ca', false, 'payment-owed', 'PaymentReceived', 'owed', NULL, 'api', NULL, '{"amount":300,"reference":"pix"}');
INSERT INTO ciranda_log.events VALUES (144, 3, '2026-12-27 10:07:17.318993+00', 1, '270847d4-d1fc-4f87-ae00-e0dc67500a40', 'a383447b-cd4a-44a3-8bd7-6b307a7ee7ca', false, 'payment-owed', 'PaymentSucceeded', 'owed', NULL, 'api', NULL, '{"amount":250}');
INSERT INTO ciranda_log.events VALUES (145, 4, '2026-12-27 10:07:17.318993+00', 1, '02886a55-0ba7-403b-a4ed-0885ae86ed3a', 'a383447b-cd4a-44a3-8bd7-6b307a7ee7ca', false, 'payment-owed', 'RefundRequested', 'owed', NULL, 'api', NULL, '{"refund_id":1,"method":"external","amount":50,"currency":"GBP","cause":"surplus","lines":[],"reason":null}');
INSERT INTO ciranda_log.events VALUES (146, 1, '2026-12-27 10:07:17.318993+00', 1, 'c7a2a36d-2c55-4625-b4c5-69705905a2b6', 'a383447b-cd4a-44a3-8bd7-6b307a7ee7ca', true, '_idempotency-93213e8374c608dc1ad1d433d3f1a827', 'RequestAnswered', 'owed', NULL, 'api', NULL, '{"request":"fd6bb6e6bea13a80b5e7458c55ecc20f","answer":{},"evidence":{"stream":"payment-owed","version":4}}');
INSERT INTO ciranda_log.events VALUES (147, 1, '2026-12-27 10:07:17.332993+00', 1, 'f58157ff-f6c9-42e5-8666-f9ee6cac741b', 'ea44080d-718d-4b0a-a1b7-9d51b10092d7', true, 'shipment-owed', 'ShipmentRequested', 'owed', '270847d4-d1fc-4f87-ae00-e0dc67500a40', 'shipping', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (148, 4, '2026-12-27 10:07:17.333854+00', 1, 'a14defcc-e9e0-4444-b4ed-54eb4e62fff4', '184179b4-af8d-40be-8657-71ae9a751b53', false, 'numbering-INV', 'NumberTaken', 'owed', '270847d4-d1fc-4f87-ae00-e0dc67500a40', 'invoice', NULL, '{"number":4}');
INSERT INTO ciranda_log.events VALUES (149, 1, '2026-12-27 10:07:17.333854+00', 1, '263ffb0b-4988-4353-a861-fb44825e515e', '184179b4-af8d-40be-8657-71ae9a751b53', true, 'invoice-owed', 'InvoiceIssued', 'owed', '270847d4-d1fc-4f87-ae00-e0dc67500a40', 'invoice', NULL, '{"invoice":{"series":"INV","number":4},"amount":250}');
INSERT INTO ciranda_log.events VALUES (150, 2, '2026-12-27 10:07:17.350024+00', 1, 'e6d413c0-6317-4dbc-9321-84a7dc3e2010', '578076d1-a6a8-4239-ad82-613267fdcd3b', true, 'order-owed', 'OrderPaid', 'owed', 'f58157ff-f6c9-42e5-8666-f9ee6cac741b', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (151, 1, '2026-12-27 10:07:17.486+00', 1, 'bbc69ce4-d8f0-4b17-988b-055b2d947c7e', '12ca1740-caa4-4db9-8571-be48aff0854a', false, 'private-short', 'ContactRecorded', 'short', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (152, 1, '2026-12-27 10:07:17.486+00', 1, '33f9d4e0-970d-4646-a2d8-0ec0e95aaf68', '12ca1740-caa4-4db9-8571-be48aff0854a', false, 'order-short', 'OrderCreated', 'short', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:17.486Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":999,"unit_price":250}],"shipping_fee":0,"total":249750,"payment":{"method":"card","paid":false},"notify":true}');
INSERT INTO ciranda_log.events VALUES (153, 1, '2026-12-27 10:07:17.486+00', 1, '2d51940e-c94a-416c-a4c8-23dc242a53fe', '12ca1740-caa4-4db9-8571-be48aff0854a', true, '_idempotency-17ca168cdd98d95f2fce4ff11fb72bd1', 'RequestAnswered', 'short', NULL, 'api', NULL, '{"request":"ce4f264e7fd7d1b439a98426587f205c","answer":{"id":"short"},"evidence":{"stream":"order-short","version":1}}');
INSERT INTO ciranda_log.events VALUES (154, 1, '2026-12-27 10:07:17.496701+00', 1, '7f113f4b-78c8-4d0d-b5c4-f802992ac4a7', '60882af7-9d4a-4400-b45c-53dbaeb8415e', true, 'reservation-short', 'StockRejected', 'short', '33f9d4e0-970d-4646-a2d8-0ec0e95aaf68', 'inventory', NULL, '{"short":[{"sku":"A","wanted":999,"available":25}]}');
INSERT INTO ciranda_log.events VALUES (155, 2, '2026-12-27 10:07:17.505579+00', 1, 'f73f6661-7318-45d2-98a3-be0cda32bf3a', '67f7d389-a9a9-4b46-bcc3-204741e8dd1f', true, 'order-short', 'OrderCancelled', 'short', '7f113f4b-78c8-4d0d-b5c4-f802992ac4a7', 'order', NULL, '{"reason":"out_of_stock","detail":"A: 999 wanted, 25 available"}');
INSERT INTO ciranda_log.events VALUES (156, 1, '2026-12-27 10:07:17.509267+00', 1, '1f4af572-a829-4a8f-8ecb-3ed0b275969a', '6ba8dfd3-71f1-4bf2-b068-f589eb1911db', true, 'payment-short', 'PaymentAbandoned', 'short', '7f113f4b-78c8-4d0d-b5c4-f802992ac4a7', 'payment', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (157, 1, '2026-12-27 10:07:17.747951+00', 1, '8ab332cc-8463-401f-b4f2-19b61cdb9820', '029af16e-0049-4e91-bd79-94e730df3862', true, '_deadletter-8ab332cc-8463-401f-b4f2-19b61cdb9820', 'DeadLettered', 'short', '33f9d4e0-970d-4646-a2d8-0ec0e95aaf68', 'webhooks', NULL, '{"attempts":3,"discardable":true,"error":"the webhook receiver answered 500 Internal Server Error","event":{"id":"33f9d4e0-970d-4646-a2d8-0ec0e95aaf68","stream":"order-short","type":"OrderCreated","version":1},"failed_at":"2026-12-27T10:07:17.747628Z","id":"webhooks.f4d7686a97015f77785a","order_id":"short","service":"webhooks","waiting":0}');
INSERT INTO ciranda_log.events VALUES (158, 1, '2026-12-27 10:07:17.992784+00', 1, '6813dc88-eaa8-444e-9e76-cb841b15a549', '4e1cbeaa-588e-475f-9cdf-db4e431f1679', false, '_frozen-early', 'NameTaken', NULL, NULL, 'api', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (159, 1, '2026-12-27 10:07:17.992784+00', 1, '98ecbe96-475a-462f-a098-6b24ea974fc6', '4e1cbeaa-588e-475f-9cdf-db4e431f1679', true, '_idempotency-2040f9372bcff11c0d5c89bb1af59afd', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"aaac6e184b86b31f6800e5896365156c","answer":{"id":"c138a491-03c4-4183-a80f-00328fa758ae"},"evidence":{"stream":"_frozen-early","version":1}}');
INSERT INTO ciranda_log.events VALUES (160, 1, '2026-12-27 10:07:18.093475+00', 1, '30ad9b81-a033-49ea-84e6-4fed4c097cfc', '1307af70-eda2-4a06-b6c2-400d7bbfabcf', false, '_frozen-dropped', 'NameTaken', NULL, NULL, 'api', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (161, 1, '2026-12-27 10:07:18.093475+00', 1, '4e526ad9-6798-45b4-ad13-e412da196309', '1307af70-eda2-4a06-b6c2-400d7bbfabcf', true, '_idempotency-255626fa660f3a17ffad3f0810a2f107', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"83c839458c275e6a45b6cf11f241452e","answer":{"id":"340740ee-fe3d-4a4c-9b76-bb9327202023"},"evidence":{"stream":"_frozen-dropped","version":1}}');
INSERT INTO ciranda_log.events VALUES (162, 2, '2026-12-27 10:07:18.245675+00', 1, '8ef582b8-4b9e-4b46-ba9d-b6128c50acd6', 'ed2bc42a-cb39-418e-8b37-ea54a29fbaf4', false, '_frozen-dropped', 'NameFreed', NULL, NULL, 'api', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (163, 1, '2026-12-27 10:07:18.245675+00', 1, '09ebf92b-102c-4799-98ae-a232cf89a3c2', 'ed2bc42a-cb39-418e-8b37-ea54a29fbaf4', true, '_idempotency-024cc1cbfc0cbf8cb72d06aeb53f46e6', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"2bbe8e0c5002d612371708703d002e63","answer":{},"evidence":{"stream":"_frozen-dropped","version":2}}');
INSERT INTO ciranda_log.events VALUES (164, 1, '2026-12-27 10:07:18.381409+00', 1, '4af6054e-a1d8-4efb-be59-c5637e19aafa', '26d9f550-dd3e-4141-9f5d-3907690b6e98', true, '_idempotency-128a296573e79556a2bfd8f65e949c02', 'RequestAnswered', NULL, NULL, 'api', NULL, '{"request":"84bb0fcff1bb1849219bc7b56d885def","answer":{"retried":0},"evidence":null}');
INSERT INTO ciranda_log.events VALUES (165, 3, '2026-12-27 10:07:19.112563+00', 1, 'e154e6b8-d00a-467b-b9f0-09c233103a43', '71ca8ee1-2ef9-422f-8b0c-4636137c7685', true, 'order-approved', 'CancellationRequested', 'approved', NULL, 'api', NULL, '{"reason":null}');
INSERT INTO ciranda_log.events VALUES (166, 2, '2026-12-27 10:07:19.140787+00', 1, '6aeeef68-0414-4670-bf08-32ee3c63e3d2', 'dd0fc47a-2c15-4cc0-8e96-787fd5144760', true, 'shipment-approved', 'ShipmentDispatched', 'approved', NULL, 'api', NULL, '{"parcel":1,"carrier":null,"tracking":null,"lines":[{"line":1,"quantity":1}],"last":true}');
INSERT INTO ciranda_log.events VALUES (167, 3, '2026-12-27 10:07:20.391392+00', 1, '346de565-89c1-4908-8e4d-e2c700675235', '0b75984f-f1f5-458b-afb6-7db1d3d5cac9', true, 'shipment-approved', 'CancellationRefused', 'approved', 'e154e6b8-d00a-467b-b9f0-09c233103a43', 'shipping', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (168, 4, '2026-12-27 10:07:20.424477+00', 1, '27216de0-09c0-4768-af96-6e33a816185a', '1ee938a6-37d1-498b-90dd-a57c4cd3b896', true, 'order-approved', 'OrderShipped', 'approved', '6aeeef68-0414-4670-bf08-32ee3c63e3d2', 'order', NULL, '{}');
INSERT INTO ciranda_log.events VALUES (169, 16, '2026-12-27 10:07:20.450814+00', 1, '46e4c4ae-b993-40eb-8eb9-ada1869834c1', '0b6a1e0f-253e-4979-af9c-63b1e267cb69', false, 'stock-A', 'UnitsDispatched', 'approved', '6aeeef68-0414-4670-bf08-32ee3c63e3d2', 'inventory', NULL, '{"quantity":1,"on_hand":28,"reserved":3}');
INSERT INTO ciranda_log.events VALUES (170, 2, '2026-12-27 10:07:20.450814+00', 1, '813fe072-af0b-498c-adf4-d58c9e2b11a9', '0b6a1e0f-253e-4979-af9c-63b1e267cb69', true, 'reservation-approved', 'StockDispatched', 'approved', '6aeeef68-0414-4670-bf08-32ee3c63e3d2', 'inventory', NULL, '{"parcel":1,"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (171, 1, '2026-12-27 10:07:20.57574+00', 1, 'dd320744-56e6-4478-8a28-e3a35efce8ea', '275b1a75-70ea-49f9-bdaa-83b0c5d1ec9b', true, 'order-lapsing', 'OrderCreated', 'lapsing', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:20.575740Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":false,"expires_at":"2026-12-27T10:07:50.573826769Z"},"notify":true}');
INSERT INTO ciranda_log.events VALUES (172, 17, '2026-12-27 10:07:20.582248+00', 1, 'ae577a4b-9287-4768-9e28-34f392fcc8d5', 'b7229dc6-1df8-4cc2-91e3-4a4071be0699', false, 'stock-A', 'UnitsHeld', 'lapsing', 'dd320744-56e6-4478-8a28-e3a35efce8ea', 'inventory', NULL, '{"quantity":1,"on_hand":28,"reserved":4}');
INSERT INTO ciranda_log.events VALUES (173, 1, '2026-12-27 10:07:20.582248+00', 1, '9843379a-5fe4-4f21-91c2-9bec7e5ef3b6', 'b7229dc6-1df8-4cc2-91e3-4a4071be0699', true, 'reservation-lapsing', 'StockReserved', 'lapsing', 'dd320744-56e6-4478-8a28-e3a35efce8ea', 'inventory', NULL, '{"items":[{"sku":"A","quantity":1}]}');
INSERT INTO ciranda_log.events VALUES (174, 1, '2026-12-27 10:07:20.588924+00', 1, '698f7b35-ff5e-4f33-9421-1356b3748863', 'dde882c3-019f-408c-ba99-1a9c17ad1072', true, 'screening-lapsing', 'FraudCleared', 'lapsing', '9843379a-5fe4-4f21-91c2-9bec7e5ef3b6', 'fraud', NULL, '{"rule":"none"}');
INSERT INTO ciranda_log.events VALUES (175, 1, '2026-12-27 10:07:20.595482+00', 1, '5687d27d-0cf5-4c58-b28a-d9b97f6c1219', '2da23eb1-9be4-4730-9433-3c7a2bd1f0d7', true, 'payment-lapsing', 'PaymentRequested', 'lapsing', '698f7b35-ff5e-4f33-9421-1356b3748863', 'payment', NULL, '{"method":"external","amount":250,"currency":"GBP","expires_at":"2026-12-27T10:07:50.573826769Z"}');
INSERT INTO ciranda_log.events VALUES (176, 1, '2026-12-27 10:07:21.716205+00', 1, 'b2452856-0667-493e-8169-63f4a8d21340', '59a9c82a-7544-4e69-9879-dcc34a211bf1', false, 'private-unheard', 'ContactRecorded', 'unheard', NULL, 'api', NULL, '{"contact":null,"token":"pm_card_visa"}');
INSERT INTO ciranda_log.events VALUES (177, 1, '2026-12-27 10:07:21.716205+00', 1, 'e04f13fa-5d15-47b2-a754-6eb9d7a1384f', '59a9c82a-7544-4e69-9879-dcc34a211bf1', true, 'order-unheard', 'OrderCreated', 'unheard', NULL, 'api', NULL, '{"customer_id":null,"currency":"GBP","ordered_at":"2026-12-27T10:07:21.716205Z","dated_by_shop":false,"lines":[{"sku":"A","quantity":1,"unit_price":250}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":false},"notify":true}');


--
-- Data for Name: identity; Type: TABLE DATA; Schema: ciranda_log; Owner: -
--

INSERT INTO ciranda_log.identity VALUES ('240f2fa6-959d-4c60-b027-bcf83bfc9fa8');


--
-- Data for Name: records; Type: TABLE DATA; Schema: ciranda_log; Owner: -
--

INSERT INTO ciranda_log.records VALUES ('dead-letter/webhooks.f4d7686a97015f77785a', 4, '{"service":"webhooks","key":"short","order_id":"short","events":[{"id":"33f9d4e0-970d-4646-a2d8-0ec0e95aaf68","type":"OrderCreated","stream":"order-short","version":1},{"id":"7f113f4b-78c8-4d0d-b5c4-f802992ac4a7","type":"StockRejected","stream":"reservation-short","version":1},{"id":"f73f6661-7318-45d2-98a3-be0cda32bf3a","type":"OrderCancelled","stream":"order-short","version":2},{"id":"1f4af572-a829-4a8f-8ecb-3ed0b275969a","type":"PaymentAbandoned","stream":"payment-short","version":1}],"error":"the webhook receiver answered 500 Internal Server Error","attempts":3,"failed_at":"2026-12-27T10:07:17.747628Z","discardable":true}');
INSERT INTO ciranda_log.records VALUES ('lease/invoice', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/fraud', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/payment', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('progress/fraud', 38, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('progress/payment', 38, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('progress/inventory', 38, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('lease/inventory', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('progress/shipping', 37, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('progress/notification', 37, '{"position":175,"trouble":null,"paces_intake":false}');
INSERT INTO ciranda_log.records VALUES ('deadline/fraud/00004638550036794655/rejected', 1, '{"due":"2116-12-27T22:07:16.794655Z","order_id":"rejected","set_by":"7f5bdbd8-d0d0-4007-8aa9-763e0723950e","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('lease/shipping', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('deadline/fraud/00004638550036473983/approved', 1, '{"due":"2116-12-27T22:07:16.473983Z","order_id":"approved","set_by":"8d51c0ce-beeb-4b68-b85d-0199da151dd7","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('progress/payment-gateway', 35, '{"position":175,"trouble":null,"paces_intake":false}');
INSERT INTO ciranda_log.records VALUES ('lease/notification', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/payment-gateway', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('deadline/payment/00004102444800000000/owed', 1, '{"due":"2100-01-01T00:00:00Z","order_id":"owed","set_by":"49361e5b-3e2b-4933-9678-992f3d425ff9","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('lease/payment-deadlines', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/webhooks', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/fraud-deadlines', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('lease/order', 4, 'null');
INSERT INTO ciranda_log.records VALUES ('progress/payment-deadlines', 37, '{"position":175,"trouble":null,"paces_intake":false}');
INSERT INTO ciranda_log.records VALUES ('progress/webhooks', 36, '{"position":175,"trouble":null,"paces_intake":false}');
INSERT INTO ciranda_log.records VALUES ('deadline/fraud/00004638550036330163/held', 1, '{"due":"2116-12-27T22:07:16.330163Z","order_id":"held","set_by":"e3ff584a-36e6-4e0b-a326-2c5a01d12fd4","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('deadline/payment/00004638550037064147/unpaid', 1, '{"due":"2116-12-27T22:07:17.064147Z","order_id":"unpaid","set_by":"7842eb76-001d-4108-8235-1e5bf64c20d7","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('progress/fraud-deadlines', 37, '{"position":175,"trouble":null,"paces_intake":false}');
INSERT INTO ciranda_log.records VALUES ('progress/order', 36, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('progress/invoice', 38, '{"position":175,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('progress/projector', 35, '{"position":177,"trouble":null,"paces_intake":true}');
INSERT INTO ciranda_log.records VALUES ('lease/projector', 6, 'null');
INSERT INTO ciranda_log.records VALUES ('frozen/early', 1, '{"id":"c138a491-03c4-4183-a80f-00328fa758ae","position":31}');
INSERT INTO ciranda_log.records VALUES ('rebuild/340740ee-fe3d-4a4c-9b76-bb9327202023', 1, '{"id":"340740ee-fe3d-4a4c-9b76-bb9327202023","state":"running","position":0,"target":0,"differences":null,"first_differences":[],"error":null}');
INSERT INTO ciranda_log.records VALUES ('deadline/payment/00001798366070573826/lapsing', 1, '{"due":"2026-12-27T10:07:50.573826769Z","order_id":"lapsing","set_by":"5687d27d-0cf5-4c58-b28a-d9b97f6c1219","traceparent":null}');
INSERT INTO ciranda_log.records VALUES ('rebuild/c138a491-03c4-4183-a80f-00328fa758ae', 4, '{"id":"c138a491-03c4-4183-a80f-00328fa758ae","state":"done","position":31,"target":31,"differences":null,"first_differences":[],"error":null}');


--
-- Data for Name: ciranda_layout; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.ciranda_layout VALUES (1);


--
-- Data for Name: frozen_c138a49103c44183a80f00328fa758ae_documents; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('block	0000000000', '{"first_created":"2026-12-27T10:07:13.872303Z","earliest_ordered":"2010-12-01T08:26:00Z","latest_ordered":"2010-12-01T08:26:00Z"}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('order	parcels', '1 {"id":"parcels","status":"partially_shipped","waiting_for":"warehouse","waiting_since":"2026-12-27T10:07:13.962099Z","customer_id":"c","currency":"GBP","lines":[{"line":1,"sku":"A","name":"Lantern","quantity":3,"unit_price":300,"discount":50,"tax":150,"total":1000,"shipped":2,"returned":0},{"line":2,"sku":"B/é","name":null,"quantity":1,"unit_price":500,"discount":0,"tax":0,"total":500,"shipped":0,"returned":0},{"line":3,"sku":null,"name":"Wrapping","quantity":1,"unit_price":100,"discount":0,"tax":0,"total":100,"shipped":0,"returned":0}],"shipping_fee":395,"total":1995,"payment":{"method":"card","paid":1995,"refunded":0,"refund_due":0},"parcels":[{"parcel":1,"carrier":"Post","tracking":"T1","lines":[{"line":1,"quantity":2}],"dispatched_at":"2026-12-27T10:07:14.261880Z","delivered_at":"2026-12-27T10:07:14.455886Z"}],"invoice":{"series":"INV","number":1},"cancellation":null,"ordered_at":"2010-12-01T08:26:00Z","created_at":"2026-12-27T10:07:13.872303Z","updated_at":"2026-12-27T10:07:14.455886Z","position":30}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('sales	2010-12-01.GBP', '{"day":"2010-12-01","currency":"GBP","orders":1,"cancelled":0,"paid":1995,"refunded":0}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('stock	A', '{"sku":"A","on_hand":28,"reserved":1,"available":27,"position":27}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('stock	B/é', '{"sku":"B/é","on_hand":5,"reserved":1,"available":4,"position":10}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('stock	mug', '{"sku":"mug","on_hand":1000000,"reserved":0,"available":1000000,"position":1}');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents VALUES ('summary	', '{"statuses":{"partially_shipped":1},"waiting":{"warehouse":1},"owed":{}}');


--
-- Data for Name: frozen_c138a49103c44183a80f00328fa758ae_index; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('all	0		0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('customer	0	c	0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('sku	0	A	0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('sku	0	B/é	0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('status	0	partially_shipped	0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('tracking	0	T1	0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('waiting	0		0000000001', 'parcels');
INSERT INTO ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index VALUES ('waiting	0	warehouse	0000000001', 'parcels');


--
-- Data for Name: live_documents; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.live_documents VALUES ('stock	mug', '{"sku":"mug","on_hand":1000000,"reserved":0,"available":1000000,"position":1}');
INSERT INTO ciranda_views.live_documents VALUES ('sales	2010-12-01.GBP', '{"day":"2010-12-01","currency":"GBP","orders":1,"cancelled":0,"paid":1995,"refunded":1276}');
INSERT INTO ciranda_views.live_documents VALUES ('order	parcels', '1 {"id":"parcels","status":"delivered","waiting_for":null,"waiting_since":null,"customer_id":"c","currency":"GBP","lines":[{"line":1,"sku":"A","name":"Lantern","quantity":3,"unit_price":300,"discount":50,"tax":150,"total":1000,"shipped":2,"returned":1},{"line":2,"sku":"B/é","name":null,"quantity":1,"unit_price":500,"discount":0,"tax":0,"total":500,"shipped":0,"returned":0},{"line":3,"sku":null,"name":"Wrapping","quantity":1,"unit_price":100,"discount":0,"tax":0,"total":100,"shipped":0,"returned":0}],"shipping_fee":395,"total":1995,"payment":{"method":"card","paid":1995,"refunded":1276,"refund_due":0},"parcels":[{"parcel":1,"carrier":"Post","tracking":"T1","lines":[{"line":1,"quantity":2}],"dispatched_at":"2026-12-27T10:07:14.261880Z","delivered_at":"2026-12-27T10:07:14.455886Z"}],"invoice":{"series":"INV","number":1},"cancellation":{"reason":"shipment_failed","detail":"flood"},"ordered_at":"2010-12-01T08:26:00Z","created_at":"2026-12-27T10:07:13.872303Z","updated_at":"2026-12-27T10:07:15.294602Z","position":60}');
INSERT INTO ciranda_views.live_documents VALUES ('order	erased', '2 {"id":"erased","status":"cancelled","waiting_for":null,"waiting_since":null,"customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":250,"refunded":250,"refund_due":0},"parcels":[],"invoice":{"series":"INV","number":2},"cancellation":{"reason":"requested","detail":"too dear"},"ordered_at":"2026-12-27T10:07:15.542064Z","created_at":"2026-12-27T10:07:15.542064Z","updated_at":"2026-12-27T10:07:15.801607Z","position":84}');
INSERT INTO ciranda_views.live_documents VALUES ('stock	B/é', '{"sku":"B/é","on_hand":5,"reserved":0,"available":5,"position":36}');
INSERT INTO ciranda_views.live_documents VALUES ('stock	A', '{"sku":"A","on_hand":28,"reserved":4,"available":24,"position":172}');
INSERT INTO ciranda_views.live_documents VALUES ('order	held', '4 {"id":"held","status":"pending","waiting_for":"review","waiting_since":"2026-12-27T10:07:16.330163Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":200000,"discount":0,"tax":0,"total":200000,"shipped":0,"returned":0}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":null,"ordered_at":"2026-12-27T10:07:16.309385Z","created_at":"2026-12-27T10:07:16.309385Z","updated_at":"2026-12-27T10:07:16.330163Z","position":103}');
INSERT INTO ciranda_views.live_documents VALUES ('block	0000000000', '{"first_created":"2026-12-27T10:07:13.872303Z","earliest_ordered":"2010-12-01T08:26:00Z","latest_ordered":"2026-12-27T10:07:21.716205Z"}');
INSERT INTO ciranda_views.live_documents VALUES ('order	declined', '3 {"id":"declined","status":"cancelled","waiting_for":null,"waiting_since":null,"customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":{"reason":"payment_declined","detail":"card_declined"},"ordered_at":"2026-12-27T10:07:16.080509Z","created_at":"2026-12-27T10:07:16.080509Z","updated_at":"2026-12-27T10:07:16.132876Z","position":97}');
INSERT INTO ciranda_views.live_documents VALUES ('sales	2026-12-27.GBP', '{"day":"2026-12-27","currency":"GBP","orders":10,"cancelled":4,"paid":200550,"refunded":250}');
INSERT INTO ciranda_views.live_documents VALUES ('summary	', '{"statuses":{"pending":4,"paid":1,"shipped":1,"delivered":1,"cancelled":4},"waiting":{"stock":1,"review":1,"payment":2,"warehouse":1,"carrier":1},"owed":{"GBP":50}}');
INSERT INTO ciranda_views.live_documents VALUES ('order	approved', '5 {"id":"approved","status":"shipped","waiting_for":"carrier","waiting_since":"2026-12-27T10:07:20.424477Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":200000,"discount":0,"tax":0,"total":200000,"shipped":1,"returned":0}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":200000,"refunded":0,"refund_due":0},"parcels":[{"parcel":1,"carrier":null,"tracking":null,"lines":[{"line":1,"quantity":1}],"dispatched_at":"2026-12-27T10:07:19.140787Z","delivered_at":null}],"invoice":{"series":"INV","number":3},"cancellation":null,"ordered_at":"2026-12-27T10:07:16.455900Z","created_at":"2026-12-27T10:07:16.455900Z","updated_at":"2026-12-27T10:07:20.450814Z","position":170}');
INSERT INTO ciranda_views.live_documents VALUES ('order	rejected', '6 {"id":"rejected","status":"cancelled","waiting_for":null,"waiting_since":null,"customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":200000,"discount":0,"tax":0,"total":200000,"shipped":0,"returned":0}],"shipping_fee":0,"total":200000,"payment":{"method":"card","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":{"reason":"fraud","detail":"rejected on review"},"ordered_at":"2026-12-27T10:07:16.774425Z","created_at":"2026-12-27T10:07:16.774425Z","updated_at":"2026-12-27T10:07:16.920823Z","position":130}');
INSERT INTO ciranda_views.live_documents VALUES ('order	unpaid', '7 {"id":"unpaid","status":"pending","waiting_for":"payment","waiting_since":"2026-12-27T10:07:17.064147Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":null,"ordered_at":"2026-12-27T10:07:17.049866Z","created_at":"2026-12-27T10:07:17.049866Z","updated_at":"2026-12-27T10:07:17.070570Z","position":136}');
INSERT INTO ciranda_views.live_documents VALUES ('order	owed', '8 {"id":"owed","status":"paid","waiting_for":"warehouse","waiting_since":"2026-12-27T10:07:17.332993Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":300,"refunded":0,"refund_due":50},"parcels":[],"invoice":{"series":"INV","number":4},"cancellation":null,"ordered_at":"2026-12-27T10:07:17.173332Z","created_at":"2026-12-27T10:07:17.173332Z","updated_at":"2026-12-27T10:07:17.350024Z","position":150}');
INSERT INTO ciranda_views.live_documents VALUES ('order	short', '9 {"id":"short","status":"cancelled","waiting_for":null,"waiting_since":null,"customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":999,"unit_price":250,"discount":0,"tax":0,"total":249750,"shipped":0,"returned":0}],"shipping_fee":0,"total":249750,"payment":{"method":"card","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":{"reason":"out_of_stock","detail":"A: 999 wanted, 25 available"},"ordered_at":"2026-12-27T10:07:17.486Z","created_at":"2026-12-27T10:07:17.486Z","updated_at":"2026-12-27T10:07:17.509267Z","position":156}');
INSERT INTO ciranda_views.live_documents VALUES ('order	lapsing', '10 {"id":"lapsing","status":"pending","waiting_for":"payment","waiting_since":"2026-12-27T10:07:20.588924Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"external","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":null,"ordered_at":"2026-12-27T10:07:20.575740Z","created_at":"2026-12-27T10:07:20.575740Z","updated_at":"2026-12-27T10:07:20.595482Z","position":175}');
INSERT INTO ciranda_views.live_documents VALUES ('order	unheard', '11 {"id":"unheard","status":"pending","waiting_for":"stock","waiting_since":"2026-12-27T10:07:21.716205Z","customer_id":null,"currency":"GBP","lines":[{"line":1,"sku":"A","name":null,"quantity":1,"unit_price":250,"discount":0,"tax":0,"total":250,"shipped":0,"returned":0}],"shipping_fee":0,"total":250,"payment":{"method":"card","paid":0,"refunded":0,"refund_due":0},"parcels":[],"invoice":null,"cancellation":null,"ordered_at":"2026-12-27T10:07:21.716205Z","created_at":"2026-12-27T10:07:21.716205Z","updated_at":"2026-12-27T10:07:21.716205Z","position":177}');


--
-- Data for Name: live_index; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('customer	0	c	0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	B/é	0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('tracking	0	T1	0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('status	0	delivered	0000000001', 'parcels');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000002', 'erased');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000002', 'erased');
INSERT INTO ciranda_views.live_index VALUES ('status	0	cancelled	0000000002', 'erased');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000003', 'declined');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000003', 'declined');
INSERT INTO ciranda_views.live_index VALUES ('status	0	cancelled	0000000003', 'declined');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000004', 'held');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000004', 'held');
INSERT INTO ciranda_views.live_index VALUES ('status	0	pending	0000000004', 'held');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000004', 'held');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	review	0000000004', 'held');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000005', 'approved');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000005', 'approved');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000005', 'approved');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000006', 'rejected');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000006', 'rejected');
INSERT INTO ciranda_views.live_index VALUES ('status	0	cancelled	0000000006', 'rejected');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000007', 'unpaid');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000007', 'unpaid');
INSERT INTO ciranda_views.live_index VALUES ('status	0	pending	0000000007', 'unpaid');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000007', 'unpaid');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	payment	0000000007', 'unpaid');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('owed	0		0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('status	0	paid	0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	warehouse	0000000008', 'owed');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000009', 'short');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000009', 'short');
INSERT INTO ciranda_views.live_index VALUES ('status	0	cancelled	0000000009', 'short');
INSERT INTO ciranda_views.live_index VALUES ('status	0	shipped	0000000005', 'approved');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	carrier	0000000005', 'approved');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000010', 'lapsing');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000010', 'lapsing');
INSERT INTO ciranda_views.live_index VALUES ('status	0	pending	0000000010', 'lapsing');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000010', 'lapsing');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	payment	0000000010', 'lapsing');
INSERT INTO ciranda_views.live_index VALUES ('all	0		0000000011', 'unheard');
INSERT INTO ciranda_views.live_index VALUES ('sku	0	A	0000000011', 'unheard');
INSERT INTO ciranda_views.live_index VALUES ('status	0	pending	0000000011', 'unheard');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0		0000000011', 'unheard');
INSERT INTO ciranda_views.live_index VALUES ('waiting	0	stock	0000000011', 'unheard');


--
-- Data for Name: manifest; Type: TABLE DATA; Schema: ciranda_views; Owner: -
--

INSERT INTO ciranda_views.manifest VALUES (80, '{"log":"240f2fa6-959d-4c60-b027-bcf83bfc9fa8","sets":{"frozen_c138a49103c44183a80f00328fa758ae":{"position":31,"landmark":[30,"bdc0d208-249e-478c-8b2a-557032c1d5dc"],"target":31,"shape":{"order":1,"stock":1},"rebuild":"c138a491-03c4-4183-a80f-00328fa758ae"},"live":{"position":177,"landmark":[177,"e04f13fa-5d15-47b2-a754-6eb9d7a1384f"],"target":0,"shape":{"order":1,"stock":1},"rebuild":null}}}');


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: ciranda_log; Owner: -
--

ALTER TABLE ONLY ciranda_log.events
    ADD CONSTRAINT events_pkey PRIMARY KEY ("position");


--
-- Name: events events_stream_version_key; Type: CONSTRAINT; Schema: ciranda_log; Owner: -
--

ALTER TABLE ONLY ciranda_log.events
    ADD CONSTRAINT events_stream_version_key UNIQUE (stream, version);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: ciranda_log; Owner: -
--

ALTER TABLE ONLY ciranda_log.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (key);


--
-- Name: frozen_c138a49103c44183a80f00328fa758ae_documents frozen_c138a49103c44183a80f00328fa758ae_documents_pkey; Type: CONSTRAINT; Schema: ciranda_views; Owner: -
--

ALTER TABLE ONLY ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_documents
    ADD CONSTRAINT frozen_c138a49103c44183a80f00328fa758ae_documents_pkey PRIMARY KEY (key);


--
-- Name: frozen_c138a49103c44183a80f00328fa758ae_index frozen_c138a49103c44183a80f00328fa758ae_index_pkey; Type: CONSTRAINT; Schema: ciranda_views; Owner: -
--

ALTER TABLE ONLY ciranda_views.frozen_c138a49103c44183a80f00328fa758ae_index
    ADD CONSTRAINT frozen_c138a49103c44183a80f00328fa758ae_index_pkey PRIMARY KEY (key);


--
-- Name: live_documents live_documents_pkey; Type: CONSTRAINT; Schema: ciranda_views; Owner: -
--

ALTER TABLE ONLY ciranda_views.live_documents
    ADD CONSTRAINT live_documents_pkey PRIMARY KEY (key);


--
-- Name: live_index live_index_pkey; Type: CONSTRAINT; Schema: ciranda_views; Owner: -
--

ALTER TABLE ONLY ciranda_views.live_index
    ADD CONSTRAINT live_index_pkey PRIMARY KEY (key);


--
-- PostgreSQL database dump complete
--



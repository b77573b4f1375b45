-- name: append
-- One statement, so an operation is in the journal whole or not at all, and only from the holder of the lease.
WITH session AS (
    UPDATE cowscore_session
    SET operation_count = operation_count + 1, change_count = change_count + $3, byte_count = byte_count + $4,
        schema = CASE WHEN schema @> $5::jsonb THEN schema ELSE schema || $5::jsonb END,
        lease = NULL, lease_until = NULL
    WHERE id = $1 AND lease = $2 AND status = 'open'
    RETURNING id
), operation AS (
    INSERT INTO cowscore_operation
    SELECT o.* FROM session, jsonb_populate_record(NULL::cowscore_operation, $6::jsonb) o
    RETURNING id
), changes AS (
    INSERT INTO cowscore_change
        (operation_id, position, "table", model, action, key, before, after, context, derived, origin)
    SELECT operation.id, place, c ->> 0, c ->> 1, c ->> 2, c -> 3, c -> 4, c -> 5, c -> 6, (c -> 7)::boolean, c ->> 8
    FROM operation, jsonb_array_elements($7::jsonb) WITH ORDINALITY AS listed (c, place)
), effects AS (
    INSERT INTO cowscore_effect (session_id, operation_id, position, kind, state, summary, detail, key, payload)
    SELECT $1, operation.id, place, e ->> 0, e ->> 1, e ->> 2, e -> 3, e ->> 4, ($9::bytea[])[place]
    FROM operation, jsonb_array_elements($8::jsonb) WITH ORDINALITY AS listed (e, place)
), request AS (
    INSERT INTO cowscore_sealedrequest (operation_id, sealed) SELECT id, $10::bytea FROM operation WHERE $10::bytea IS NOT NULL
)
-- The second half is for a repeat, after the connection was lost with the answer on its way.
SELECT EXISTS (SELECT FROM operation) OR EXISTS (SELECT FROM cowscore_operation WHERE id = $2)

-- name: append_read
-- The same, for an operation without changes or effects: setting up the other inserts would double its cost.
WITH session AS (
    UPDATE cowscore_session
    SET operation_count = operation_count + 1, byte_count = byte_count + $3, lease = NULL, lease_until = NULL
    WHERE id = $1 AND lease = $2 AND status = 'open'
    RETURNING id
), operation AS (
    INSERT INTO cowscore_operation
    SELECT o.* FROM session, jsonb_populate_record(NULL::cowscore_operation, $4::jsonb) o
    RETURNING id
)
SELECT EXISTS (SELECT FROM operation) OR EXISTS (SELECT FROM cowscore_operation WHERE id = $2)

-- name: create
-- Temporary, so it writes no WAL, and transactional, so a savepoint that is rolled back takes its entries along.
CREATE TEMPORARY TABLE cowscore_log (
    id bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME cowscore_log_id) PRIMARY KEY,
    relid oid, via name, depth int, old_row text, new_row text,
    sent timestamptz DEFAULT statement_timestamp()
)

-- name: share
-- For the host's SET ROLE and SECURITY DEFINER functions. No other connection can reach a temporary table.
GRANT SELECT, INSERT ON pg_temp.cowscore_log TO PUBLIC

-- name: start
-- The setting both switches capture on and says at which entry to stop.
SELECT mark, set_config('cowscore.capture', (mark + $1::bigint)::text, true)
FROM nextval('pg_temp.cowscore_log_id') mark

-- name: entries
SELECT id, relid, via, depth, extract(epoch FROM sent)::float8, old_row, new_row
FROM pg_temp.cowscore_log WHERE id > $1::bigint ORDER BY id

-- name: written
ARRAY(SELECT DISTINCT relid FROM pg_temp.cowscore_log WHERE id > $1::bigint)

-- name: unseen
-- What was written without being captured. Our own locks tell, however the write was made.
SELECT l.mode = 'AccessExclusiveLock', coalesce(c.relname, 'a dropped table')
FROM pg_locks l LEFT JOIN pg_class c ON c.oid = l.relation
WHERE l.pid = pg_backend_pid() AND l.locktype = 'relation' AND c.relpersistence IS DISTINCT FROM 't'
  AND (l.mode = 'AccessExclusiveLock' OR l.mode = 'RowExclusiveLock' AND c.relkind IN ('r', 'f') AND (
       current_setting('cowscore.capture', true) = '' OR current_setting('session_replication_role') = 'replica'
       OR NOT EXISTS (SELECT FROM pg_trigger t
                      WHERE t.tgrelid = c.oid AND t.tgname LIKE '0\_cowscore%' AND t.tgenabled IN ('O', 'A'))))

-- name: create
-- Temporary, so it writes no WAL, and transactional, so a savepoint that is rolled back takes its entries along.
CREATE TEMPORARY TABLE cowscore_log (
    id bigint GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME cowscore_log_id) PRIMARY KEY,
    relid oid, via name, depth int, old_row text, new_row text,
    sent timestamptz DEFAULT statement_timestamp(),
    at_commit bool DEFAULT current_setting('cowscore.committing', true) = 'on'
)

-- name: share
-- For the host's SET ROLE and SECURITY DEFINER functions. No other connection can reach a temporary table.
GRANT SELECT, INSERT ON pg_temp.cowscore_log TO PUBLIC

-- name: counter
-- See the trigger's WHEN clause. Only a session's connection has this.
CREATE TEMPORARY SEQUENCE cowscore_rows MAXVALUE 4611686018427387904;
GRANT USAGE, UPDATE ON SEQUENCE pg_temp.cowscore_rows TO PUBLIC

-- name: start
-- The setting switches capture on. It also says at which entry to stop, for a trigger that does not count rows itself.
SELECT mark, set_config('cowscore.capture', (mark + $1::bigint)::text, true),
       setval(to_regclass('pg_temp.cowscore_rows'), 4611686018427387904 - $1::bigint)
FROM nextval('pg_temp.cowscore_log_id') mark

-- name: entries
-- About 4 MB at a time. A value's length is known without reading it.
SELECT id, relid, via, depth, extract(epoch FROM sent)::float8, at_commit, so_far >= 4000000, old_row, new_row
FROM (SELECT *, sum(size) OVER (ORDER BY id) AS so_far
      FROM (SELECT *, coalesce(octet_length(old_row), 0) + coalesce(octet_length(new_row), 0) AS size
            FROM pg_temp.cowscore_log WHERE id > $1::bigint) sized) summed
WHERE so_far - size < 4000000 ORDER BY id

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

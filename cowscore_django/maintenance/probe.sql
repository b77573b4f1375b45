-- name: held
SELECT pid, state, round(extract(epoch FROM now() - xact_start), 1)::float8
FROM pg_stat_activity WHERE application_name = 'cowscore-session' AND datname = current_database() ORDER BY pid

-- name: server
SELECT current_setting('server_version_num')::int, current_setting('server_version'),
       current_setting('max_connections')::int, (SELECT count(*) FROM pg_stat_activity WHERE application_name ^@ 'cowscore-')::int,
       has_database_privilege(current_database(), 'TEMPORARY'),
       (SELECT setting::int FROM pg_settings WHERE name = 'deadlock_timeout')

-- name: touch
-- Rewrites one row with the values that it has. Its new version shows who can see the write.
UPDATE {table} SET {column} = {column} WHERE ctid = (SELECT ctid FROM {table} LIMIT 1) RETURNING xmin::text

-- name: seen
SELECT EXISTS (SELECT FROM {table} WHERE xmin::text = $1)

-- name: small
SELECT coalesce(nullif(reltuples, -1), 0) FROM pg_class WHERE oid = $1::oid

-- name: limits
-- Our default share, how many more connections this role may open here, and how many of those stay for production.
SELECT greatest(most / 4, 3), least(
           most - current_setting('superuser_reserved_connections')::int - (SELECT sum(numbackends) FROM pg_stat_database),
           (SELECT datconnlimit - (SELECT count(*) FROM pg_stat_activity WHERE datid = d.oid)
            FROM pg_database d WHERE datname = current_database() AND datconnlimit >= 0),
           (SELECT rolconnlimit - (SELECT count(*) FROM pg_stat_activity WHERE usesysid = r.oid)
            FROM pg_roles r WHERE rolname = session_user AND rolconnlimit >= 0))::int,
       least(greatest(most / 10, 2), 10)
FROM (SELECT current_setting('max_connections')::int) setting (most)

-- name: take
SELECT slot FROM generate_series(1, $1::int) slot
WHERE CASE WHEN slot <> ALL ($2::int[]) THEN pg_try_advisory_lock(hashtext('cowscore connections'), slot) END
LIMIT $3

-- name: give_back
SELECT pg_advisory_unlock(hashtext('cowscore connections'), slot) FROM unnest($1::int[]) slot

-- name: ask_for_room
NOTIFY cowscore, 'crowded'

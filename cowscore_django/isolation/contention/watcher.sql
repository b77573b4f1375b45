-- name: set_up
-- pg_locks rather than pg_stat_activity, which hides what other roles' backends are waiting for.
-- $1 holds this process's own backends, whose name a view may have changed.
PREPARE cowscore_blockers (int[]) AS
SELECT blocker, bool_or(NOT ours),
       coalesce(max(extract(epoch FROM clock_timestamp() - l.waitstart)) FILTER (WHERE NOT ours), 0)::float8
FROM pg_locks l, unnest(pg_blocking_pids(l.pid)) blocker,
     LATERAL (SELECT l.pid = ANY ($1)
                  OR EXISTS (SELECT FROM pg_stat_get_activity(l.pid) WHERE application_name = 'cowscore-session')) w (ours)
WHERE NOT l.granted
  AND EXISTS (SELECT FROM pg_stat_get_activity(blocker) a JOIN pg_database d ON d.oid = a.datid
              WHERE (a.application_name = 'cowscore-session' OR blocker = ANY ($1)) AND d.datname = current_database())
GROUP BY blocker;
SET jit = off;
SET plan_cache_mode = force_generic_plan;
LISTEN cowscore;
SELECT setting::float8 / 1000 FROM pg_settings WHERE name = 'deadlock_timeout'

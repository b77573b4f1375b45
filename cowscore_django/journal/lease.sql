-- name: take
-- Nothing is lost with a lease, so its commit need not wait for the disk. Whoever else holds the session's transaction
-- is told to let go, unless it is known to be the caller.
UPDATE cowscore_session SET lease = $2, lease_until = clock_timestamp() + make_interval(secs => $3)
WHERE id = $1 AND status = 'open' AND expires_at > now() AND (lease_until IS NULL OR lease_until < clock_timestamp())
RETURNING operation_count, change_count, byte_count, setup_id, role = 'setup', recorded_by IS NOT NULL,
    set_config('synchronous_commit', 'off', true),
    CASE WHEN operation_count <> $4 AND (change_count > 0 OR setup_id IS NOT NULL)
         THEN pg_notify('cowscore', id || ' ' || $5::text) END

-- name: state
SELECT status, reason, expires_at <= now() FROM cowscore_session WHERE id = $1

-- name: renew
UPDATE cowscore_session SET lease_until = clock_timestamp() + make_interval(secs => $3) WHERE id = $1 AND lease = $2

-- name: release
UPDATE cowscore_session SET lease = NULL, lease_until = NULL WHERE id = $1 AND lease = $2

-- name: close
UPDATE cowscore_session SET status = $2, reason = $3, finished_at = now(), lease = NULL, lease_until = NULL
WHERE id = $1 AND status = 'open'

-- name: since_checkpoint
WITH checkpoint AS (SELECT number, rows FROM cowscore_checkpoint WHERE session_id = $1 AND number <= $2 AND $3)
SELECT coalesce((SELECT number FROM checkpoint), 0), (SELECT rows FROM checkpoint),
       (SELECT json_agg(json_build_array(c."table", c.action, c.key, c.before, c.after, c.derived)
                        ORDER BY o.number, c.position)::text
        FROM cowscore_operation o,
             LATERAL (SELECT * FROM cowscore_change WHERE operation_id = o.id OFFSET 0) c
        WHERE o.session_id = $1 AND o.number > coalesce((SELECT number FROM checkpoint), 0) AND o.number <= $2
          AND o.decision <> 'reject')

-- name: save_checkpoint
INSERT INTO cowscore_checkpoint (session_id, number, rows)
SELECT id, $2, $3 FROM cowscore_session, set_config('synchronous_commit', 'off', true) WHERE id = $1 AND status = 'open'
ON CONFLICT (session_id) DO UPDATE SET number = excluded.number, rows = excluded.rows

-- name: created_by_reads
SELECT c."table", c.key::jsonb::text FROM cowscore_operation o JOIN cowscore_change c ON c.operation_id = o.id
WHERE o.session_id = $1 AND o.number <= $2 AND o.decision <> 'reject'
GROUP BY 1, 2 HAVING bool_or(c.action = 'insert') AND bool_and(o.number = ANY ($3::int[]))

-- name: requests_with_changes
SELECT number, json_build_array(method, path, query, route, request_body, label, request_headers)::text
FROM cowscore_operation o
WHERE session_id = $1 AND number <= $2 AND EXISTS (SELECT FROM cowscore_change WHERE operation_id = o.id)

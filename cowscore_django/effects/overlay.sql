-- name: index
-- The latest entry under each key, oldest first. A large payload is read only when it is asked for.
SELECT key, id, small FROM (
    SELECT DISTINCT ON (e.key) e.key, e.id, o.number, e.position,
           CASE WHEN length(e.payload) <= 4096 THEN e.payload END AS small
    FROM cowscore_effect e JOIN cowscore_operation o ON o.id = e.operation_id
    WHERE e.session_id = $1 AND e.kind = $2 AND e.key <> '' AND e.payload IS NOT NULL AND e.state <> 'undone'
    ORDER BY e.key, o.number DESC, e.position DESC
) latest ORDER BY number, position

-- name: held
SELECT e.payload FROM cowscore_effect e JOIN cowscore_operation o ON o.id = e.operation_id
WHERE e.session_id = $1 AND e.kind = $2 AND e.state = 'held' AND e.payload IS NOT NULL
ORDER BY o.number, e.position

-- name: payload
SELECT payload FROM cowscore_effect WHERE id = $1

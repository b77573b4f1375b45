-- name: changes
-- One document for each operation: parsing each column apart is slower, and repeats the names in memory.
-- The values are in the order of RowChange's fields.
SELECT o.number,
       json_agg(json_build_array(c."table", c.action, c.key, c.before, c.after, c.context, c.derived, c.origin)
                ORDER BY c.position)::text
FROM cowscore_operation o JOIN cowscore_change c ON c.operation_id = o.id
WHERE o.session_id = %s GROUP BY o.number ORDER BY o.number

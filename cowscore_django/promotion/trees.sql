-- Each query gives the keys of the nodes that are out of place, in the trees that $1 lists.

-- name: nested_sets
-- Walk each tree's numbers in order, going down at a left one and up at a right one. A gap is no fault: the packages
-- leave some themselves, and work on.
WITH nodes AS (
    SELECT {key} AS id, {tree} AS tree, {left} AS lft, {right} AS rgt, {depth} - {root_depth} AS depth
    FROM {table} WHERE {tree} = ANY($1::text[]::{tree_type}[])
), walk AS (
    SELECT nodes.*, number, way,
           sum(way) OVER (PARTITION BY tree ORDER BY number, way) - greatest(way, 0) AS found_at,
           count(*) OVER (PARTITION BY tree, number) AS holders,
           min(number) OVER (PARTITION BY tree) AS lowest
    FROM nodes, LATERAL (VALUES (lft, 1), (rgt, -1)) AS ends (number, way)
), paired AS (
    SELECT *, lead(id) OVER (PARTITION BY tree, found_at ORDER BY number) AS closed_by FROM walk
)
SELECT id::text FROM paired
WHERE holders > 1 OR found_at <> depth OR lft >= rgt OR (depth = 0 AND lft <> lowest)
   OR (way = 1 AND closed_by IS DISTINCT FROM id)

-- name: nested_sets_parents
SELECT t.{key}::text FROM {table} t LEFT JOIN {table} p ON p.{parent_key} = t.{parent}
WHERE t.{tree} = ANY($1::text[]::{tree_type}[]) AND CASE WHEN t.{parent} IS NULL THEN t.{depth} <> {root_depth} ELSE
    (p.{tree} = t.{tree} AND p.{left} < t.{left} AND t.{right} < p.{right} AND p.{depth} + 1 = t.{depth}) IS NOT TRUE END

-- name: materialized_path
WITH nodes AS (
    SELECT {key} AS id, {path} AS path, left({path}, -{step}) AS above, {depth} AS depth, {children} AS children
    FROM {table} WHERE left({path}, {step}) = ANY($1::text[])
)
SELECT t.id::text FROM nodes t
LEFT JOIN (SELECT above, count(*) FROM nodes GROUP BY above) below ON below.above = t.path
LEFT JOIN nodes p ON p.path = t.above
WHERE length(t.path) <> t.depth * {step} OR t.children <> coalesce(below.count, 0) OR (t.above <> '' AND p.id IS NULL)

-- name: ltree
WITH nodes AS (
    SELECT {key} AS id, {path}::text AS path, regexp_replace({path}::text, '\.?[^.]*$', '') AS above,
           count(*) OVER (PARTITION BY {path}::text) AS holders
    FROM {table} WHERE split_part({path}::text, '.', 1) = ANY($1::text[])
)
SELECT t.id::text FROM nodes t LEFT JOIN nodes p ON p.path = t.above
WHERE t.holders > 1 OR (t.above <> '' AND p.id IS NULL)

-- name: adjacency_list
-- Here $1 lists parents, with '' for that of the roots.
SELECT id::text FROM (
    SELECT {key} AS id, count(*) OVER (PARTITION BY {parent}, {position}) AS holders
    FROM {table} WHERE coalesce({parent}::text, '') = ANY($1::text[])
) siblings WHERE holders > 1

-- name: highest_tree
-- Not a check: the highest tree id, and which of those in $1 are taken.
SELECT max({tree}), coalesce(array_agg(DISTINCT {tree}::text) FILTER (WHERE {tree}::text = ANY($1::text[])), ARRAY[]::text[])
FROM {table}

-- name: shapes
-- Cheap enough for every operation: whether a table still is what we think, and whether the host has triggers on it.
SELECT c.oid,
       concat_ws(' ', c.relname, c.relispartition,
           (SELECT string_agg(concat_ws(':', a.attname, a.atttypid, a.attgenerated, a.atthasdef), ',' ORDER BY a.attnum)
            FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
           (SELECT i.indkey FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary)),
       -- Null without triggers; true if one runs before each updated row (bits 1, 2 and 16), and so can rewrite it.
       (SELECT bool_or(t.tgtype & 19 = 19) FROM pg_trigger t
        WHERE t.tgrelid = c.oid AND NOT t.tgisinternal AND t.tgname NOT LIKE '0\_cowscore%')
FROM pg_class c WHERE c.oid = ANY ($1::oid[])

-- name: find
SELECT c.oid, wanted
FROM unnest($1::text[]) wanted, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND wanted = CASE
    WHEN n.oid = (SELECT relnamespace FROM pg_class WHERE oid = 'cowscore_session'::regclass) THEN c.relname::text
    ELSE n.nspname || '.' || c.relname END

-- name: describe
WITH home AS (SELECT relnamespace AS oid FROM pg_class WHERE oid = 'cowscore_session'::regclass)
SELECT json_build_object(
    'name', CASE WHEN n.oid = home.oid THEN c.relname::text ELSE n.nspname || '.' || c.relname END,
    'schema', n.nspname,
    'relname', c.relname,
    'order', ARRAY(SELECT attname FROM pg_attribute
                   WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum),
    'key', ARRAY(SELECT a.attname FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY u (attnum, place), pg_attribute a
                 WHERE k.conrelid = c.oid AND k.contype = 'p' AND a.attrelid = c.oid AND a.attnum = u.attnum
                 ORDER BY u.place),
    'columns', ARRAY(
        SELECT json_build_object(
            'name', a.attname,
            'type', format_type(a.atttypid, -1),
            'base', b.typname,
            'category', b.typcategory,
            'item', (SELECT json_build_array(typname, typcategory) FROM pg_type WHERE oid = b.typelem),
            'generated', a.attgenerated <> '',
            'default', CASE WHEN a.attidentity <> '' THEN 'identity' WHEN a.attgenerated = '' THEN
                (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = c.oid AND adnum = a.attnum) END,
            'references', (
                SELECT json_build_array(
                    CASE WHEN rn.oid = home.oid THEN r.relname::text ELSE rn.nspname || '.' || r.relname END, ra.attname)
                FROM pg_constraint k
                JOIN pg_class r ON r.oid = k.confrelid JOIN pg_namespace rn ON rn.oid = r.relnamespace
                JOIN pg_attribute ra ON ra.attrelid = r.oid AND ra.attnum = k.confkey[array_position(k.conkey, a.attnum)]
                WHERE k.conrelid = c.oid AND k.contype = 'f' AND k.conparentid = 0
                ORDER BY cardinality(k.conkey), k.conname LIMIT 1))
        FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
        JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
        WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum)
)::text
FROM home, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = coalesce(pg_partition_root($1::oid), $1::oid)

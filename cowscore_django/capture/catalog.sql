-- name: shapes
-- Cheap enough for every operation: whether a table still is what we think, and whether the host has triggers on it.
SELECT c.oid,
       concat_ws(' ', c.relname, c.relispartition, c.relrowsecurity,
           (SELECT string_agg(concat_ws(':', a.attname, a.atttypid, a.attgenerated, a.atthasdef), ',' ORDER BY a.attnum)
            FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped),
           (SELECT i.indkey FROM pg_index i WHERE i.indrelid = c.oid AND i.indisprimary)),
       -- Null without triggers or rules; true if a trigger runs before each updated row (bits 1, 2 and 16), and so can
       -- rewrite it.
       coalesce((SELECT bool_or(t.tgtype & 19 = 19) FROM pg_trigger t
                 WHERE t.tgrelid = c.oid
                   AND NOT t.tgisinternal AND t.tgname NOT LIKE '0\_cowscore%'),
                CASE WHEN c.relhasrules THEN false END)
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
    'row_security', c.relrowsecurity,
    'own_type', (SELECT format('%s.%I', relnamespace::regnamespace, relname) FROM pg_class WHERE oid = $1),
    'virtual', ARRAY(SELECT json_build_array(a.attname, pg_get_expr(d.adbin, d.adrelid), format_type(a.atttypid, a.atttypmod))
                     FROM pg_attribute a JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
                     WHERE a.attrelid = $1::oid AND a.attgenerated = 'v'),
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

-- name: row_security
SELECT row_security_active(format('%I.%I', $1::text, $2::text))

-- name: intercepted
-- Whether a trigger runs before each row of a write (bits 1 and 2), and so can do something else in its place.
SELECT EXISTS (SELECT FROM pg_trigger WHERE tgtype & 3 = 3 AND tgrelid = to_regclass(format('%I.%I', $1::text, $2::text)))

-- name: behind_view
-- The stored parse tree is the only place that says which column each of a view's columns shows.
SELECT shown.attname, base.attrelid, base.attname
FROM pg_rewrite r JOIN pg_class v ON v.oid = r.ev_class AND v.relkind = 'v',
     regexp_matches(r.ev_action::text, ':resno (\d+) :resname (\S+) :ressortgroupref \d+ :resorigtbl (\d+) :resorigcol (\d+)', 'g')
         WITH ORDINALITY AS entry (part, place),
     pg_attribute shown, pg_attribute base
WHERE r.ev_class = to_regclass($1) AND r.rulename = '_RETURN'
  AND (shown.attrelid, shown.attnum, shown.attname::text) = (v.oid, part[1]::int, part[2])
  AND (base.attrelid, base.attnum) = (part[3]::oid, part[4]::int)
ORDER BY place

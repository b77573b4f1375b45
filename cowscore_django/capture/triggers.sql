-- name: function
-- The settings pin the text form of values, whatever the host's connection prefers.
CREATE OR REPLACE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql
SET timezone = 'UTC' SET datestyle = 'ISO' SET intervalstyle = 'postgres'
SET extra_float_digits = 3 SET bytea_output = 'hex'
AS $$
DECLARE
    entry bigint;
BEGIN
    INSERT INTO pg_temp.cowscore_log (relid, via, depth, old_row, new_row)
    VALUES (TG_RELID, TG_NAME, pg_trigger_depth(),
            CASE WHEN TG_OP <> 'INSERT' THEN OLD::text END, CASE WHEN TG_OP <> 'DELETE' THEN NEW::text END)
    RETURNING id INTO entry;
    IF entry > current_setting('cowscore.capture')::bigint THEN
        RAISE 'this session has changed too many rows' USING ERRCODE = 'CW413';
    END IF;
    RETURN NULL;
END
$$

-- name: trigger
-- It names no column, so it blocks no migration, and production's rows never get past WHEN's first test.
-- The function runs only when a statement has written all its rows, but WHEN runs for each as it is written. So that is
-- where rows are counted: the sequence raises an error at its end. A function of ours could do the same, but production
-- would then need the right to execute it. The argument is the version of this definition.
CREATE OR REPLACE TRIGGER {name} AFTER INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW
WHEN (current_setting('cowscore.capture', true) <> '' AND nextval(to_regclass('pg_temp.cowscore_rows')) IS DISTINCT FROM 0)
EXECUTE FUNCTION {function}('2')

-- name: home
SELECT n.nspname, (SELECT obj_description(p.oid, 'pg_proc') FROM pg_proc p
                   WHERE p.proname = 'cowscore_capture' AND p.pronamespace = n.oid)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.oid = to_regclass('cowscore_session')

-- name: coverage
-- Partitions inherit their root's trigger.
SELECT c.oid, n.nspname, c.relname, c.relkind = 'p', pg_has_role(c.relowner, 'USAGE'),
       (SELECT bool_or(t.tgenabled IN ('O', 'A')) FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE t.tgrelid = c.oid AND p.proname = 'cowscore_capture'),
       (SELECT min(t.tgname::text) FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
        WHERE t.tgrelid = c.oid AND p.proname = 'cowscore_capture' AND t.tgnargs = 0)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence <> 't'
  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND c.relname <> ALL ($1::text[])
  AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE')
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE d.classid = 'pg_class'::regclass AND d.deptype = 'e'
                  AND d.objid = c.oid)
ORDER BY n.nspname, c.relname

-- name: installed
SELECT n.nspname, c.relname, t.tgname
FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
JOIN pg_class c ON c.oid = t.tgrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE p.proname = 'cowscore_capture' AND t.tgparentid = 0

-- name: functions
SELECT n.nspname FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace WHERE p.proname = 'cowscore_capture'

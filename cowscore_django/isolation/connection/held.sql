-- name: set_up
-- Outside the transaction that we open, this connection can write nothing.
SET default_transaction_read_only = on;
PREPARE cowscore_immediate AS
SELECT string_agg(DISTINCT connamespace::regnamespace || '.' || quote_ident(conname), ', ')
FROM pg_constraint WHERE condeferrable AND NOT condeferred
  AND has_schema_privilege(connamespace, 'USAGE') AND NOT pg_is_other_temp_schema(connamespace);
SELECT pg_backend_pid(), coalesce(string_agg(quote_ident(name), ', '), 'pg_catalog') FROM unnest(current_schemas(false)) name

-- name: begin
-- COMMIT has to run a WITH HOLD cursor's query to its end, and this one fails. Unlike a deferred trigger, it cannot be
-- fired early by SET CONSTRAINTS. random() keeps the planner from finding the error now.
BEGIN ISOLATION LEVEL {isolation}, READ WRITE;
DECLARE cowscore_guard NO SCROLL CURSOR WITH HOLD FOR
SELECT (CASE WHEN random() < 2 THEN 'a cowscore session can never commit' END)::int

-- name: release
ROLLBACK; SELECT pg_advisory_unlock_all()

-- name: empty_log
-- Nothing vacuums a temporary table.
BEGIN READ WRITE; TRUNCATE pg_temp.cowscore_log; COMMIT

-- name: compared_rows
INSERT INTO cowscore_comparedrow
    (score_id, position, state, action, "table", model, key, name, operation, expectation, similarity, fields)
SELECT %s, %s + r.ordinality - 1,
       r.state, r.action, r."table", r.model, r.key, r.name, r.operation, r.expectation, r.similarity, r.fields
FROM jsonb_populate_recordset(NULL::cowscore_comparedrow, %s::jsonb) WITH ORDINALITY r

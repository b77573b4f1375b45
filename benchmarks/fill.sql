-- The keys are right by construction, and checking each would take minutes.
SET session_replication_role = replica;

INSERT INTO host_shelf (id, name) SELECT md5('shelf ' || n)::uuid, 'Shelf ' || n FROM generate_series(0, 999) n;

INSERT INTO host_item (id, shelf_id, number, batch, title, summary, status, colour, owner, note, stock, position,
                       weight, rating, price, active, featured, due, created_at, tags)
SELECT md5(n::text)::uuid, md5('shelf ' || mod(n, 1000))::uuid, n, n / 100, 'Item number ' || n,
       'What there is to say about item ' || n, 'listed', 'grey', 'stores', 'Fragile', mod(n, 50), n,
       1.5, 3, 9.99, true, false, '2030-01-01', '2024-01-01 00:00+00', '["plain"]'
FROM generate_series(0, {rows} - 1) n;

-- After the seed's issues, as many again as make the number.
INSERT INTO tracker_issue (project_id, number, title, description, priority, state_id, watchers, sort_order,
                           created_by_id, updated_by_id, created_at, updated_at)
SELECT 1 + mod(n, 3), 100 + n, 'Issue number ' || n, 'What there is to say about issue ' || n, 'none', 1 + mod(n, 4),
       ARRAY[]::text[], n, 1, 1, '2024-01-01 00:00+00', '2024-01-01 00:00+00'
FROM generate_series((SELECT count(*) FROM tracker_issue) + 1, {rows}) n;

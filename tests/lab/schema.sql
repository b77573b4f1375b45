-- name: schema
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TYPE span AS (low int, note text);
CREATE DOMAIN even AS int CHECK (VALUE % 2 = 0);
CREATE TABLE typed (
    id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, doubled int GENERATED ALWAYS AS (id * 2 + coalesce(small, 0)) STORED,
    small smallint, big bigint, exact numeric, fixed numeric(8, 3), single real, double float8, flag bool, words text,
    short varchar(20), padded char(4), raw bytea, doc json, docb jsonb, ints int[], texts text[], docs jsonb[],
    day date, clock time, zoned timetz, stamp timestamp, stamptz timestamptz, gap interval, uid uuid, address inet,
    mac macaddr, bits bit(3), varbits varbit, cash money, spot point, period tstzrange, spread int4multirange,
    lexemes tsvector, markup xml, feeling mood, pair span, twice even, "Odd ""name"" %s" text
);
CREATE TABLE pair (a int, b text, note text, PRIMARY KEY (a, b));
CREATE TABLE heap (n int, note text, doc json);
CREATE TABLE seat (id int PRIMARY KEY, place int UNIQUE DEFERRABLE INITIALLY IMMEDIATE);
CREATE TABLE node (id int PRIMARY KEY, parent int REFERENCES node ON DELETE CASCADE ON UPDATE CASCADE, note text);

CREATE TABLE event (id int, region int, note text, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
CREATE TABLE event_0 PARTITION OF event FOR VALUES IN (0);
CREATE TABLE event_1 (note text, region int NOT NULL, id int NOT NULL);
ALTER TABLE event ATTACH PARTITION event_1 FOR VALUES IN (1);

CREATE SCHEMA "Side";
CREATE TABLE "Side"."Note" (id int PRIMARY KEY, v text, place text);

CREATE FUNCTION count_books() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' THEN UPDATE lab_shelf SET book_count = book_count - 1 WHERE id = OLD.shelf_id; END IF;
    IF TG_OP <> 'DELETE' THEN UPDATE lab_shelf SET book_count = book_count + 1 WHERE id = NEW.shelf_id; END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER count_books AFTER INSERT OR DELETE OR UPDATE OF shelf_id ON lab_book
FOR EACH ROW EXECUTE FUNCTION count_books();

CREATE TABLE doc (id int PRIMARY KEY, body text, version int NOT NULL DEFAULT 1);
CREATE TABLE audit (id serial PRIMARY KEY, what text, doc int, body text);
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN NEW.version := OLD.version + 1; RETURN NEW; END $$;
CREATE TRIGGER bump BEFORE UPDATE ON doc FOR EACH ROW EXECUTE FUNCTION bump();
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit (what, doc, body) VALUES (TG_OP, coalesce(NEW.id, OLD.id), NEW.body); RETURN NULL; END $$;
CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON doc FOR EACH ROW EXECUTE FUNCTION audit();

-- A trigger turns the delete of an even row into an update, unless the request says otherwise.
CREATE TABLE soft (id int PRIMARY KEY, alive bool NOT NULL DEFAULT true, note text);
CREATE FUNCTION soften() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.id % 2 = 1 OR current_setting('lab.really', true) = 'on' THEN RETURN OLD; END IF;
    UPDATE soft SET alive = false WHERE id = OLD.id;
    RETURN NULL;
END $$;
CREATE TRIGGER soften BEFORE DELETE ON soft FOR EACH ROW EXECUTE FUNCTION soften();

CREATE TABLE stock (id int PRIMARY KEY, amount int, note text);
CREATE VIEW shown_stock AS SELECT id AS number, amount AS quantity, note FROM stock WHERE amount >= 0;
CREATE VIEW dozens AS SELECT id, amount / 12 AS dozens FROM stock;
CREATE FUNCTION write_dozens() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO stock VALUES (NEW.id, NEW.dozens * 12) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount;
    RETURN NEW;
END $$;
CREATE TRIGGER write_dozens INSTEAD OF INSERT OR UPDATE ON dozens FOR EACH ROW EXECUTE FUNCTION write_dozens();

CREATE TABLE ruled (id int PRIMARY KEY, note text, hidden bool NOT NULL DEFAULT false);
CREATE TABLE ruled_log (id serial PRIMARY KEY, ruled int);
CREATE RULE log AS ON INSERT TO ruled DO ALSO INSERT INTO ruled_log (ruled) VALUES (NEW.id);
CREATE RULE hide AS ON DELETE TO ruled DO INSTEAD UPDATE ruled SET hidden = true WHERE id = OLD.id;

CREATE TABLE city (id int PRIMARY KEY, note text);
CREATE TABLE capital (PRIMARY KEY (id)) INHERITS (city);

CREATE TABLE guarded (id int PRIMARY KEY, owner text, note text);
ALTER TABLE guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON guarded USING (owner IN ('all', current_setting('lab.who', true)));

CREATE SCHEMA acme;
CREATE TABLE acme.lab_tag (LIKE lab_tag INCLUDING ALL);

CREATE FUNCTION add_pair(n int) RETURNS int LANGUAGE sql AS 'INSERT INTO pair VALUES (n, ''fn'', NULL) RETURNING a';

-- name: seed
TRUNCATE lab_shelf, lab_tag, lab_book, lab_novel, lab_book_tags, lab_account, lab_visit, typed, pair, heap, seat, node,
    event, "Side"."Note", doc, audit, soft, stock, ruled, ruled_log, city, guarded, acme.lab_tag RESTART IDENTITY;
INSERT INTO lab_shelf SELECT n, 'shelf ' || n, 0 FROM generate_series(1, 4) n;
INSERT INTO lab_tag SELECT 'tag' || n, n FROM generate_series(1, 4) n;
INSERT INTO lab_book (id, shelf_id, title, pages) SELECT n, 1 + n % 3, 'book ' || n, n FROM generate_series(1, 6) n;
INSERT INTO lab_novel (book_ptr_id, hero) VALUES (1, 'hero');
INSERT INTO lab_book_tags (book_id, tag_id) VALUES (1, 'tag1'), (2, 'tag1'), (2, 'tag2');
INSERT INTO lab_account (name, password, api_token, last_seen, balance)
SELECT 'account ' || n, 'old-hash-of-account-' || n, 'token-of-account-' || n, 0, 0 FROM generate_series(1, 40) n;
INSERT INTO typed (docb, exact) VALUES ('null', 1.10), (NULL, NULL), ('{"a": 1}', 'NaN');
INSERT INTO pair VALUES (1, 'a', 'x'), (1, 'b', 'y'), (2, 'a', NULL);
INSERT INTO heap VALUES (1, 'x', '{}'), (1, 'x', '{}'), (2, NULL, NULL);
INSERT INTO seat SELECT n, n FROM generate_series(1, 4) n;
INSERT INTO node VALUES (1, NULL, 'root'), (2, 1, 'a'), (3, 2, 'b'), (4, 1, 'c');
INSERT INTO event VALUES (1, 0, 'a'), (2, 1, 'b'), (3, 1, 'c');
INSERT INTO "Side"."Note" VALUES (1, 'v', 'p');
INSERT INTO soft (id) SELECT generate_series(1, 4);
INSERT INTO stock VALUES (1, 12), (2, 24), (3, -1);
INSERT INTO ruled (id) VALUES (1), (2);
INSERT INTO city VALUES (1, 'town'), (2, 'town');
INSERT INTO capital VALUES (1, 'capital'), (3, 'capital');
SELECT set_config('lab.who', 'ada', true);
INSERT INTO guarded VALUES (1, 'all'), (2, 'all'), (3, 'ada');
INSERT INTO acme.lab_tag VALUES ('tag1', 1);
INSERT INTO doc VALUES (1, 'one', 1), (2, 'two', 5)

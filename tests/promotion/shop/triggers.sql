CREATE FUNCTION shop_keep_books() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF OLD.shelf_id IS DISTINCT FROM NEW.shelf_id THEN
        UPDATE shop_shelf SET stock = stock - 1 WHERE id = OLD.shelf_id;
        UPDATE shop_shelf SET stock = stock + 1 WHERE id = NEW.shelf_id;
    END IF;
    IF OLD.price IS DISTINCT FROM NEW.price THEN
        INSERT INTO shop_pricelog (item, price) VALUES (coalesce(NEW.id, OLD.id), NEW.price);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER keep_books AFTER INSERT OR UPDATE OR DELETE ON shop_item FOR EACH ROW EXECUTE FUNCTION shop_keep_books();

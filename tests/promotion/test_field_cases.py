"""Cases that need the shop's triggers, cycle, generic key or check."""


def needs(promotion):
    return [(need["operation"], need["needs"]) for need in promotion["missing"]]


def test_new_rows_that_refer_to_one_another_are_promoted_together(shop):
    shelf = ["create", "Shelf", 7, {"name": "end", "featured_id": 8}]
    session = shop.finished([shelf, ["create", "Item", 8, {"shelf_id": 7, "code": "z"}]])
    assert shop.promote(session)["status"] == "promoted"
    assert (7, "end", 1, 8) in shop.contents()["shelf"]


def test_a_generic_foreign_key_needs_the_operation_that_made_its_row(shop):
    session = shop.finished(
        [["create", "Tag", 7, {"name": "rare"}]], [["note", "Tag", 7, {}]], [["note", "Tag", 1, {}]]
    )
    assert needs(shop.promote(session, [2])) == [(2, 1)]
    assert shop.contents()["note"] == []
    assert shop.promote(session, [3])["remaining"] == [1, 2]


def test_a_generic_foreign_key_to_a_row_that_production_deleted_is_a_conflict(shop):
    session = shop.finished([["note", "Tag", 2, {}]])
    shop.do(["delete", "Tag", 2, {}])
    assert [clash["kind"] for clash in shop.promote(session)["conflicts"]] == ["gone"]


def test_a_row_that_production_tagged_through_a_generic_relation_is_not_deleted(shop):
    for pk in (1, 2):
        shop.do(["create", "Booking", pk, {"starts": pk, "ends": pk}], ["note", "Booking", pk, {}])
    session = shop.finished([["delete", "Booking", 1, {}]], [["delete", "Booking", 2, {}]])
    shop.do(["note", "Booking", 2, {}], ["note", "Tag", 1, {}])
    [clash] = shop.promote(session)["conflicts"]
    assert (clash["kind"], clash["row"]) == ("referenced", "shop.Booking (id=2)")
    assert shop.promote(session, [1])["remaining"] == [2]


def test_a_generic_foreign_key_without_a_generic_relation_outlives_its_row(shop):
    session = shop.finished([["delete", "Tag", 2, {}]])
    shop.do(["note", "Tag", 2, {}])
    assert shop.promote(session)["status"] == "promoted"


def test_a_value_freed_under_an_index_on_an_expression_is_a_dependency(shop):
    session = shop.finished([["update", "Tag", 2, {"name": "offer"}]], [["create", "Tag", 7, {"name": "SALE"}]])
    assert needs(shop.promote(session, [2])) == [(2, 1)]


def test_a_delete_needs_the_operation_that_moved_its_children_away(shop):
    session = shop.finished([["update", "Item", 3, {"shelf_id": 1}]], [["delete", "Shelf", 2, {}]])
    assert needs(shop.promote(session, [2])) == [(2, 1)]


def test_a_row_deleted_in_production_is_named_and_other_operations_can_still_be_promoted(shop):
    session = shop.finished([["update", "Item", 2, {"code": "x"}]], [["update", "Item", 3, {"code": "y"}]])
    shop.do(["delete", "Item", 2, {}])
    [clash] = shop.promote(session)["conflicts"]
    assert (clash["kind"], clash["row"], clash["operations"]) == ("gone", "shop.Item (id=2)", [1])
    assert shop.promote(session, [2])["remaining"] == [1]
    assert [row[2] for row in shop.contents()["item"]] == ["a", "y"]


def test_the_hosts_check_refuses_a_slot_that_production_took(shop):
    session = shop.finished([["create", "Booking", 1, {"starts": 9, "ends": 11}]])
    assert shop.promote(session, dry_run=True)["conflicts"] == []
    shop.do(["create", "Booking", 2, {"starts": 10, "ends": 12}])
    for dry_run in (True, False):
        [clash] = shop.promote(session, dry_run=dry_run)["conflicts"]
        assert "no_overlap refuses: 9 to 11 is taken." in clash["detail"]
    assert shop.database.query("SELECT id FROM shop_booking") == [(2,)]


def test_triggers_count_each_change_once_and_include_productions_part(shop):
    def item(pk):
        return ["create", "Item", pk, {"shelf_id": 2, "code": f"item {pk}", "price": pk}]

    session = shop.finished([item(7)], [item(8)])
    shop.do(item(9))
    assert shop.promote(session, [2])["remaining"] == [1]  # a shared counter is no dependency
    assert shop.promote(session)["status"] == "promoted"
    contents = shop.contents()
    assert (2, "low", 4, None) in contents["shelf"]
    assert contents["pricelog"] == [(7, 7), (8, 8), (9, 9)]


def test_a_skipped_operation_has_no_part_in_a_triggers_count(shop):
    items = [[["create", "Item", pk, {"shelf_id": 2, "code": f"item {pk}"}]] for pk in (7, 8, 9)]
    session = shop.finished(*items)
    shop.promote(session, [1, 3])
    assert (2, "low", 3, None) in shop.contents()["shelf"]
    shop.promote(session)
    assert (2, "low", 4, None) in shop.contents()["shelf"]


def test_two_unique_values_swapped(shop):
    assert shop.promote(shop.finished([["swap", "Item", 1, {"with": 2}]]))["status"] == "promoted"
    assert [row[2] for row in shop.contents()["item"]] == ["b", "a", "c"]

"""A dimension whose new rows arrive after the facts that use them."""

import pytest

from tests.contract.test_gate_references import Star


class LateStar(Star):
    """Each day's new products are sold at once, and reach their table with the next day's load."""

    def __init__(self, gate):
        self.awaited = []
        super().__init__(gate)

    def sell_new_products(self, count, *, catch_up=True):
        if catch_up and self.awaited:
            self.gate.db.insert("products", [(id, "new item") for id in self.awaited])
            self.awaited = []
        rows = self.sales()
        new_products = [1000 + id for id, _, _ in rows[:count]]
        self.awaited += new_products
        sold = [(id, at, product) for (id, at, _), product in zip(rows, new_products, strict=False)]
        self.gate.db.insert("sales", sold + rows[count:])
        return self.severity()

    def severity(self, *arguments):
        return next((found["severity"] for found in self.orphans(*arguments)), None)


@pytest.fixture
def late_by_habit(gate):
    star = LateStar(gate)
    assert [star.sell_new_products(count) for count in (6, 0, 8, 0, 7, 0)] == ["CRITICAL", None] * 3
    return star


def test_a_parent_that_has_caught_up_three_times_may_be_late_again(late_by_habit):
    star = late_by_habit
    assert star.sell_new_products(9) == "INFO"
    assert (star.severity("verify"), star.severity()) == ("INFO", "INFO")
    assert [star.sell_new_products(count) for count in (0, 5, 10)] == [None, "INFO", "INFO"]
    assert star.sell_new_products(40) == "CRITICAL"
    assert "notes" not in star.gate("status").out


def test_the_habit_is_learned_though_no_day_is_free_of_orphans(gate):
    star = LateStar(gate)
    assert [star.sell_new_products(count) for count in (5, 9, 7, 8, 6)] == ["CRITICAL"] * 3 + ["INFO"] * 2


def test_orphans_that_stay_longer_than_usual_fail_until_they_are_mended(late_by_habit):
    star = late_by_habit
    severities = [star.sell_new_products(count, catch_up=False) for count in (6, 0, 0, 0)]
    assert severities == ["INFO", "INFO", "CRITICAL", "CRITICAL"]
    assert star.sell_new_products(0) is None


def test_the_habit_excuses_no_parent_that_lost_a_row(late_by_habit):
    late_by_habit.gate.db.execute("DELETE FROM products WHERE id = 1000 + 600")
    assert [late_by_habit.sell_new_products(0), late_by_habit.severity()] == ["CRITICAL"] * 2


def test_the_habit_excuses_no_parent_that_was_rekeyed_under_unchanged_facts(late_by_habit):
    late_by_habit.gate.db.execute("UPDATE products SET id = -id WHERE id = 1000 + 600")
    assert [late_by_habit.severity(), late_by_habit.severity()] == ["CRITICAL"] * 2


def test_orphans_that_were_deleted_make_no_habit(gate):
    star = LateStar(gate)
    for _ in range(4):
        assert star.sell_new_products(5, catch_up=False) == "CRITICAL"
        gate.db.execute("DELETE FROM sales WHERE product_id > 1000")
        assert star.severity() is None

"""Footers of narrow tables, where a totals row is as complete as a record."""

import numpy as np
import pytest

AMOUNTS = np.random.default_rng(1).uniform(10, 900, 25).round(2)
TOTAL = AMOUNTS.sum()


def format_rows(labeled_amounts, template="{},{:.2f}\n"):
    return "".join(template.format(*pair) for pair in labeled_amounts)


@pytest.mark.parametrize(
    "footer",
    [
        {"Subtotal": TOTAL, "VAT": 0.2 * TOTAL, "Total": 1.2 * TOTAL},
        {"Netto": TOTAL, "Steuer": 0.19 * TOTAL, "Brutto": 1.19 * TOTAL},
        {"Total": TOTAL, "Budget": 9000, "Variance": TOTAL - 9000},
        {"Subtotal": TOTAL, "Freight": 15, "Rebate": -5, "Total": TOTAL + 10, "Paid": 100},
        {"合計": TOTAL, "平均": AMOUNTS.mean()},
    ],
)
def test_rows_from_closing_total_are_dropped(read_content, footer):
    records = format_rows(enumerate(AMOUNTS), "item {},{}\n")
    table = read_content(f"item,amount\n{records}{format_rows(footer.items())}")
    np.testing.assert_array_equal(table.frame["amount"], AMOUNTS)


def test_tax_line_above_total_is_dropped(read_content):
    records = format_rows(enumerate(AMOUNTS), "item {},2,{}\n")
    footer = format_rows([("VAT", 0.2 * TOTAL), ("Total", 1.2 * TOTAL)], "{},,{:.2f}\n")
    assert len(read_content(f"item,count,amount\n{records}{footer}").frame) == len(AMOUNTS)


def test_total_of_signed_amounts_is_dropped(read_content):
    amounts = np.append(AMOUNTS, -AMOUNTS[1:])
    records = format_rows(enumerate(amounts), "item {},{}\n")
    table = read_content(f"item,amount\n{records}Saldo,{amounts.sum():.2f}\n")
    assert len(table.frame) == len(amounts)


def test_records_below_subtotal_are_kept(read_content):
    records = format_rows(enumerate(AMOUNTS), "A,shop {},{}\n")
    content = f"region,shop,amount\n{records}A,Subtotal,{TOTAL:.2f}\nB,shop 0,5\nB,shop 1,9\n"
    assert read_content(content).frame["amount"].tolist() == [*AMOUNTS, 5, 9]


@pytest.mark.slow
@pytest.mark.parametrize("row_count", [12, 40])
def test_random_tables_lose_no_row(read_content, row_count):
    rng = np.random.default_rng(0)
    for _ in range(100):
        counts, changes = rng.lognormal(1, 1.5, row_count).round(), rng.normal(size=row_count)
        rows = format_rows(zip(counts, changes, strict=True), "{:.0f},{:.2f}\n")
        assert len(read_content(f"count,change\n{rows}").frame) == row_count

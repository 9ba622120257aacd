import tracemalloc
import uuid

import cv2
import pytest

import raybody
from raybody.runtime.errors import StorageError
from raybody.runtime.storage import Location
from tests.runtime.proxy import DENIED, proxied

HEADER = "subject,front,side,height_cm,Weight (stone),notes\n"


@pytest.fixture
def table(retakes, tmp_path):
    for view, mask in zip("fs", retakes[0][0], strict=True):
        cv2.imwrite(tmp_path / f"{view}.png", mask)
    (tmp_path / "t.csv").write_text(f"{HEADER}a,f.png,s.png,170,11,\n")
    return tmp_path / "t.csv"


def test_ignored_columns_are_named(phone, table, capsys):
    assert raybody.predict_people(phone, table, out=table.with_name("r.csv"))["ignored_columns"] == [
        "Weight (stone)",
        "notes",
    ]
    assert "Ignored columns: Weight (stone), notes." in capsys.readouterr().err


def test_an_output_that_cannot_be_written_is_found_before_the_work(table):
    masks, below_a_file = [table.with_name(f"{view}.png") for view in "fs"], table / "out"
    for work in (
        lambda: raybody.predict_people("no model", table, out=below_a_file / "r.csv"),
        lambda: raybody.predict("no model", *masks, height=170, mesh=below_a_file / "body.obj"),
        lambda: raybody.predict("no model", *masks, height=170, picture=below_a_file / "body.png"),
        lambda: raybody.evaluate("no model", people=table, report=below_a_file),
    ):
        with pytest.raises(StorageError, match="Cannot write"):
            work()
    with pytest.raises(raybody.InputError, match="CSV file"):
        raybody.predict_people("no model", table, out=table.with_name("r.xlsx"))


def test_results_go_to_s3_and_a_bucket_that_refuses_them_says_so_first(phone, table, s3):
    out = f"s3://bodies/{uuid.uuid4().hex}/r.csv"
    with proxied(s3) as proxy:
        raybody.predict_people(phone, table, out=out)
        assert Location.at(out).read().splitlines()[1].startswith(b"a,ok,")
        assert list(Location.at(out).parent.children()) == ["r.csv"]
        proxy.before = lambda asked: asked.method in ("PUT", "POST") and DENIED
        with pytest.raises(StorageError, match="Cannot write"):
            raybody.predict_people("no model", table, out=out)


def test_a_table_without_a_usable_row_fails_with_its_reasons_and_is_never_held_whole(phone, table):
    table.write_text(HEADER + "a,f.png,s.png,17,,\n" * 20_000)
    tracemalloc.start()
    with pytest.raises(raybody.InputError, match=r"No row .* A height of 17"):
        raybody.predict_people(phone, table, out=table.with_name("r.csv"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert table.with_name("r.csv").read_text().count("A height of 17") == 20_000 and peak < 5e6

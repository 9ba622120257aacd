import pytest

from raybody import InputError
from raybody.people.table import People
from raybody.runtime.storage import Location

HEADER = "subject,front,side,height_cm,weight_kg,sex,waist_cm,sleeve_cm\n"
CLEAN = HEADER + "Zoë,img/a.png,img/b.png,172.72,68.04,f,81.28,\n"


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return People.read(tmp_path / "t.csv", labelled=True)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("cp1252"),
        "Fitting room, May\n\n" + CLEAN + ",,,,,,,\n\n" + HEADER,
        "Subject; Front; Side; Height (cm); Weight (kg); Gender; Waist (cm); Sleeve CM; notes\n"
        "Zoë; img\\a.png; ./img/b.png; 172,72; 68,04; Female; 81,28; N/A; came late",
        'subject,front,side,height,weight_lb,sex,waist_in,sleeve_mm\nZoë,img/a.png,img/b.png,"5\'8""",150,F,32,0',
    ],
)
def test_a_table_saved_another_way_reads_alike(tmp_path, content):
    table = read(tmp_path, content)
    (person,) = table.rows
    assert (person.subject, person.fault, table.labels) == ("Zoë", None, ["waist", "sleeve"])
    assert list(map(str, person.images)) == [f"{tmp_path}/img/a.png", f"{tmp_path}/img/b.png"]
    assert person.facts.tolist() == pytest.approx([1.7272, 68.04, 1], abs=0.01)
    assert person.labels == pytest.approx({"waist": 0.8128})


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("a,f.png,s.png,,70,f,80,", "no height"),
        ("a,f.png,s.png,17,70,f,80,", "height of 17"),
        ("a,f.png,,172,70,f,80,", "no side"),
        ("a,f.png,s.png,172,70,f,800,", "waist of 800"),
        ("a,f.png,s.png,172,5,70,f,80,60", "more cells"),
        ("a,http://x/f.png,s.png,172,70,f,80,", "not supported"),
    ],
)
def test_a_bad_row_keeps_its_place_and_its_reason(tmp_path, row, fault):
    first, second = read(tmp_path, f"{CLEAN}{row}\n").rows
    assert first.fault is None and fault in second.fault and second.line == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column subject"),
        (b"PK\x03\x04\xff\x00\x81" * 99, "no column subject"),
        (HEADER, "no rows"),
        (CLEAN.replace("height_cm", "tall"), "height_cm"),
        (CLEAN.replace("sleeve_cm", "Waist_CM"), "waist_cm twice"),
        (CLEAN.replace("sleeve_cm", "waist_in"), "waist in two columns"),
        (CLEAN.replace("Zoë", '"Zoë'), "quotation marks"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_images_lie_beside_a_table_on_s3(s3):
    Location.at("s3://bodies/tables/t.csv").publish(CLEAN.replace("img/b", "../b").encode())
    (person,) = People.read("s3://bodies/tables/t.csv", labelled=False).rows
    assert list(map(str, person.images)) == ["s3://bodies/tables/img/a.png", "s3://bodies/b.png"]


def test_any_script_keeps_its_letters(tmp_path):
    assert read(tmp_path, CLEAN.replace("Zoë", "堡暗皋饥" * 3)).rows[0].subject == "堡暗皋饥" * 3

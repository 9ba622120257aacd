import io
import random

import openpyxl
import pytest

from raybody import InputError
from raybody.people.table import People
from raybody.runtime.storage import Location

HEADER = "subject,front,side,height_cm,weight_kg,sex,waist_cm,sleeve_cm\n"
CLEAN = HEADER + "Zoë,img/a.png,img/b.png,172.72,68.04,f,81.28,\n"


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on the fitting"])
    sheet = book.create_sheet()
    for row in ["May"], [], HEADER.strip().split(","), ["Zoë", "img/a.png", "img/b.png", 172.72, 68.04, "f", 81.28]:
        sheet.append(row)
    book.save(file)
    return file.getvalue()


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
        "subject,front,side,Height in cm,Weight (pounds),sex,Waist (inch),Sleeve (centimetres)\n"
        "Zoë,img/a.png,img/b.png,172.72,150,f,32,",
        CLEAN.replace("weight_kg", "weight_kgs").replace("waist_cm", "waist"),
        CLEAN.replace("68.04", "150 pounds").replace("waist_cm", "Waist").replace("81.28", "32 inch"),
        pytest.param(workbook(), id="xlsx"),
    ],
)
def test_a_table_saved_another_way_reads_alike(tmp_path, content):
    table = read(tmp_path, content)
    (person,) = table.rows
    assert (person.subject, person.fault, table.labels) == ("Zoë", None, ["waist", "sleeve"])
    assert list(map(str, person.images)) == [f"{tmp_path}/img/a.png", f"{tmp_path}/img/b.png"]
    assert person.metadata.columns[0].tolist() == pytest.approx([1.7272, 68.04, 1], abs=0.01)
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
        (b"PK\x03\x04\xff\x00\x81" * 99, "cannot be read as an Excel workbook"),
        (b"\xd0\xcf\x11\xe0\xff\x00\x81" * 99, "no column subject"),
        (CLEAN.replace("waist_cm,sleeve_cm", "waist,sleeve").replace("81.28", "32"), r"waist \(put its unit"),
        (HEADER, "no rows"),
        ("subject,front,side,height_in,waist_in\n", "no rows"),
        (CLEAN.replace("height_cm", "tall"), "height_cm"),
        (CLEAN.replace("sleeve_cm", "Waist_CM"), "waist_cm twice"),
        (CLEAN.replace("sleeve_cm", "waist_in"), "waist in two columns"),
        (CLEAN.replace("Zoë", '"Zoë'), "quotation marks"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_every_column_that_is_not_read_is_named(tmp_path, capsys):
    header = "subject,front,side,height_cm,weight_kg,Weight (pounds),waist_cm,waist,hip,Bicep,checked_in"
    table = read(tmp_path, f"{header}\na,f.png,s.png,172,70,154,80,80,39,30,yes\n")
    assert table.labels == ["waist"] and table.rows[0].metadata.weight[0] == 70
    named = capsys.readouterr().err.partition("Ignored columns: ")[2].strip(".\n").split(", ")
    assert [title.split(" (")[0] for title in named] == ["Weight", "waist", "hip", "Bicep", "checked_in"]


@pytest.mark.slow
def test_images_lie_beside_a_table_on_s3(s3):
    Location.at("s3://bodies/tables/t.csv").publish(CLEAN.replace("img/b", "../b").encode())
    (person,) = People.read("s3://bodies/tables/t.csv", labelled=False).rows
    assert list(map(str, person.images)) == ["s3://bodies/tables/img/a.png", "s3://bodies/b.png"]


def test_any_script_keeps_its_letters(tmp_path):
    assert read(tmp_path, CLEAN.replace("Zoë", "堡暗皋饥" * 3)).rows[0].subject == "堡暗皋饥" * 3


FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def spelled(value, chance):
    """As a spreadsheet or a program in some locale might write it."""
    power = chance.choice([0, 0, -3, -1, 1, 2, 4])
    text = f"{value / 10**power:0{chance.choice([0, 18])}.10f}".rstrip(chance.choice(["", "0"]))
    if power or chance.random() < 0.2:
        text += f"{chance.choice('eE')}{power:{chance.choice(['', '+', '+03', '+04'])}d}"
    text = chance.choice(["", "", "+"]) + (text[1:] if text.startswith("0.") and value and power % 2 else text)
    return text.replace(".", chance.choice(".,")).translate(chance.choice([{}, {}, FULL_WIDTH]))


@pytest.mark.parametrize(("unit", "metres"), [("cm", 0.01), ("mm", 0.001), ("in", 0.0254)])
def test_a_bare_number_is_in_its_columns_unit_however_it_is_written(tmp_path, unit, metres):
    chance = random.Random(0)
    truth = [
        [round(chance.uniform(1.4, 2) / metres), chance.randint(90, 300), round(chance.uniform(0.6, 1.2) / metres, 1)]
        for _ in range(300)
    ]
    lines = [";".join(["p;f.png;s.png", *(spelled(value, chance) for value in (*row, 0))]) for row in truth]
    header = f"subject;front;side;height_{unit};weight_lb;waist_{unit};sleeve_{unit}"
    for person, line, (height, pounds, waist) in zip(
        read(tmp_path, "\n".join([header, *lines])).rows, lines, truth, strict=True
    ):
        assert person.metadata.columns[0].tolist() == pytest.approx([height * metres, pounds * 0.45359237, 0]), line
        assert person.labels == pytest.approx({"waist": waist * metres}), line


def test_an_exponent_keeps_the_columns_unit_and_a_stated_unit_overrules_it(tmp_path):
    rows = "a,f.png,s.png,172,1.54e+02,3.2e+01\na,f.png,s.png,172,6.985e1 kg,8.128E+01cm"
    for person in read(tmp_path, f"subject,front,side,height_cm,weight_lb,waist_in\n{rows}").rows:
        assert (person.metadata.weight[0], person.labels["waist"]) == pytest.approx((69.85, 0.8128), abs=0.005)


def test_a_fingerprint_stays_what_earlier_releases_stored(tmp_path):
    (tmp_path / "f.png").write_bytes(b"front")
    table = "subject,front,side,height_in,weight_lb,sex,waist_in,hip_mm\na,f.png,absent.png,67.7,154,f,32.1,985\n"
    assert read(tmp_path, table).fingerprint() == "df46a666560e9e1bfbff96c19307a61c1e8a3106b9c2814f1ca3e60d28df0cb9"

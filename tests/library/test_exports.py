"""Finding the people in exports as they come: folders, flat files, departments and sheets."""

import io
from datetime import date

import openpyxl
import pytest

from dfi.errors import InputError
from identification.files import people
from identification.files.layouts import Layout
from tests.photos import written


def scan(folder, paths, sheet=None, name="staff.csv", layout=Layout.DETECT):
    files = dict.fromkeys(paths.split("|"), b"") | ({name: sheet} if sheet else {})
    return people.scan(written(folder, files), layout)


def found(*arguments, **options):
    """Each person as "name (id): number of photos"."""
    return [f"{one}: {len(one.photos)}" for one in scan(*arguments, **options).people]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("Ada/1.jpg|Ada/2.jpg", ["Ada: 2"]),
        ("Ada Li/front view.jpg|Ada Li/at the beach.jpg", ["Ada Li: 2"]),
        ("Ada/masked/1.jpg|Ada/plain/1.jpg|Bo/2026/1.jpg", ["Ada: 2", "Bo: 1"]),
        ("Ada/cam/1.jpg|Bo/cam/1.jpg", ["Ada: 1", "Bo: 1"]),
        ("Ada_Li.jpg|Bo.png|Bo (2).png|Bo 3.jpg|IMG_0001.jpg|read.txt", ["Ada Li: 1", "Bo: 3"]),
        ("photos/E100.jpg|photos/E101.jpg", ["E100: 1", "E101: 1"]),
        ("Person 1.jpg|Person 2.jpg", ["Person 1: 1", "Person 2: 1"]),
        ("Ward 3/Ann Li.jpg|Ward 3/Bo Wu.jpg", ["Ann Li: 1", "Bo Wu: 1"]),
        ("IT/Cy/a.jpg|Sales/Ada/a.jpg|Sales/Bo/a.jpg", ["Cy: 1", "Ada: 1", "Bo: 1"]),
        ("all/IT/Kim Li/a.jpg|all/Sales/Kim Li/a.jpg", ["Kim Li: 1", "Kim Li: 1"]),
        ("Boss/a.jpg|Sales/Ada/a.jpg|Sales/Bo/a.jpg", ["Boss: 1", "Ada: 1", "Bo: 1"]),
    ],
)
def test_the_arrangement_is_told_from_the_paths(tmp_path, paths, expected):
    assert found(tmp_path, paths) == expected


@pytest.mark.parametrize(
    ("layout", "paths", "expected"),
    [
        (Layout.FOLDERS, "Ada/Rome/1.jpg|Bo/Oslo/1.jpg", ["Ada: 1", "Bo: 1"]),
        (Layout.GROUPS, "IT/1/a.jpg|Sales/2/a.jpg", ["1: 1", "2: 1"]),
        (Layout.GROUPS, "IT/1/a.jpg|IT/2/a.jpg", ["1: 1", "2: 1"]),
        (Layout.FILES, "IT/Ada.jpg|Sales/Bo.jpg", ["Ada: 1", "Bo: 1"]),
    ],
)
def test_the_user_can_say_how_it_is_arranged(tmp_path, layout, paths, expected):
    assert found(tmp_path, paths, layout=layout) == expected


@pytest.mark.parametrize(
    ("paths", "sheet", "expected"),
    [
        ("101/a.jpg|102/a.jpg", "folder,name\n101,Kim\n102,Kim", ["Kim (101): 1", "Kim (102): 1"]),
        ("021/a.jpg|022/a.jpg", "folder,name\n21,Ada\n22,Bo", ["Ada (021): 1", "Bo (022): 1"]),
        ("021/a.jpg|21/a.jpg", "folder,name\n21,Ada", ["021: 1", "Ada (21): 1"]),
        ("007.jpg", "Staff No.,Name\n7,Ada", ["Ada (007): 1"]),
        (
            "x/E1.jpg|x/e1_2.jpg",
            "Employee ID;Full name\nE1;Ada\nE2;Bo",
            ["Ada (E1): 2", "Bo (E2): 0"],
        ),
        ("IT/1.jpg|Sales/2.jpg", "id,name\n1,Ada\n2,Bo", ["Ada (1): 1", "Bo (2): 1"]),
        ("E1_Ada_Li.jpg", "id,first name,Surname\nE1,Ada,Li", ["Ada Li (E1): 1"]),
        ("IMG_1.jpg|IMG_2.jpg", "photo,id,name\nIMG_1.jpg,5,Ada\nIMG_2.jpg,5,Ada", ["Ada (5): 2"]),
        ("Ada/a.jpg|Bo/a.jpg", "name,id,photo\nAda,1,yes", ["Ada (1): 1", "Bo: 1"]),
        ("IT/Ada/a.jpg|IT/Bo/a.jpg", "name,id\nada,1", ["ada (1): 1", "Bo: 1"]),
        ("A/Kim/a.jpg|B/Kim/a.jpg", "folder,id\nA\\Kim,1\nB/Kim,2", ["Kim (1): 1", "Kim (2): 1"]),
    ],
)
def test_a_sheets_rows_find_their_folders_and_files(tmp_path, paths, sheet, expected):
    assert found(tmp_path, paths, sheet) == expected


@pytest.mark.parametrize(
    ("paths", "sheet", "message"),
    [
        ("1/a.jpg|2/a.jpg", "folder,name\n1,Persön\n".encode("cp1252"), "staff.csv: Not UTF-8"),
        ("1/a.jpg|2/a.jpg", 'folder,name,notes\n1,A,"night\n2,B,day\n', "Line 2 has a quote"),
        ("1/a.jpg|2/a.jpg", "who,what\n1,A", "No header row"),
        ("Ada/1.jpg|Bo/1.jpg", "id,name\n1,Cy", "fits no folder or file"),
        ("Kim/a.jpg", "id,name\n1,Kim\n2,Kim", "line 2 and staff.csv, line 3 both fit Kim"),
        ("A/Kim Li/a.jpg|B/Kim Li/a.jpg", "id,name\n1,Kim Li", "fits both A/Kim Li and B/Kim Li"),
        ("1/a.jpg", "id,name\n1,Ada\n1,Bo", "one ID to two names"),
        ("Ada/a.jpg", "id,name\n1.23457E+11,Ada", "Line 2: a spreadsheet has rounded"),
        ("Ada/a.jpg", "name,consent until\nAda,01/02/2040", "Line 2: 01/02/2040 may have its day"),
        ("Ada/a.jpg", "name,consent until\nAda,46112", "not a date"),
    ],
)
def test_an_unclear_sheet_stops_the_import_with_its_cause(tmp_path, paths, sheet, message):
    with pytest.raises(InputError, match=message):
        scan(tmp_path, paths, sheet)


@pytest.mark.parametrize(
    "days",
    [
        "2026-12-31,2040-02-01 00:00:00",
        "31/12/2026,01/02/2040",
        "12/31/2026,2/1/2040",
        '31.12.2026,"Feb 1, 2040"',
    ],
)
def test_dates_are_read_in_the_order_that_the_sheet_shows(tmp_path, days):
    (ada,) = scan(tmp_path, "Ada/a.jpg", f"Name,Consent date,Consent expires\nAda,{days}").people
    assert (ada.consent_given, ada.consent_until) == ("2026-12-31", "2040-02-01")


def test_a_workbook_is_read_as_excel_shows_it(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this export"])
    sheet = book.create_sheet()
    sheet.append(["Staff, 2027"])
    sheet.append(["Employee ID", "Full name", "Cost centre", "Galleries", "Consent until"])
    sheet.append([21, "Zoë", 4.5, "Ward 1; Night", date(2040, 2, 1)])
    sheet["A3"].number_format = "0000"
    book.save(saved := io.BytesIO())
    export = scan(tmp_path, "Zoë.jpg", saved.getvalue(), "staff.xlsx")
    (zoe,) = export.people
    assert (str(zoe), zoe.consent_until) == ("Zoë (0021)", "2040-02-01")
    assert (zoe.galleries, export.unused_columns) == (["Ward 1", "Night"], ["Cost centre"])


@pytest.mark.parametrize(("name", "message"), [("a.xlsx", "damaged"), ("a.xls", "Save it as")])
def test_a_workbook_that_cannot_be_read_stops_the_import(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        scan(tmp_path, "Ada/a.jpg", b"junk", name)


def test_another_table_among_one_persons_photos_is_only_skipped(tmp_path):
    export = scan(tmp_path, "Ada/a.jpg|Bo/a.jpg", "x,y\n1,2", "Ada/points.csv")
    assert (len(export.people), [path for path, _ in export.skipped]) == (2, ["Ada/points.csv"])

import csv
import io
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from identification.files import archives, people, tables
from tests.photos import written, zipped


@pytest.mark.parametrize(
    "text",
    [
        "name,x\nZoë,1.5\n",
        "\ufeffName;X\r\nZoë;1,5\r\n;\r\n",
        'My people, 2027\n\n"NAME", "x"\n\n Zoë ,"1,5"',
        "sep=;\nname;x\nZoë;1.5",
        "name\tx\t\rZoë\t1.50\t\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    ((_, row),) = tables.read(written(tmp_path, {"t.csv": text}) / "t.csv", ["name"])
    assert (row["name"], tables.number(row["x"])) == ("Zoë", 1.5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name\nZoë".encode("cp1252"), "UTF-8"),
        (b"who\nA", "named name"),
        (b"name,x\nA,1,5", "Line 2"),
        (b'name,x\nA,"open\nB,2\n', "Line 2 has a quote"),
        (b'name,x\nA,"open\nB,"shut"\n', "Line 2 has a quote"),
        (b'name,x\nA,1\n"B,2', "Line 3 has a quote"),
        (b"name,x,X\nA,1,2", "Two"),
    ],
)
def test_an_ambiguous_table_names_its_cause(tmp_path, content, message):
    with pytest.raises(tables.TableError, match=message):
        tables.read(written(tmp_path, {"t.csv": content}) / "t.csv", ["name"])


@given(st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('=+-@\t\r ,"')))
def test_text_is_never_written_as_a_formula(text):
    ((cell, number),) = csv.reader(io.StringIO(tables.write([[text, -1.5]]), newline=""))
    assert cell in {text, f"'{text}"}
    assert not cell.lstrip().startswith(tuple("=+-@"))
    assert number == "-1.5"


@pytest.mark.parametrize(
    "name", ["../out.jpg", "a/../../out.jpg", "a\\..\\..\\out.jpg", "C:/out.jpg"]
)
def test_a_path_cannot_leave_the_archives_folder(tmp_path, name):
    (tmp_path / "in").mkdir()
    with pytest.raises(archives.ArchiveError, match="leaves"):
        archives.unpack(io.BytesIO(zipped({name: b"x"})), tmp_path / "in")
    assert [path.name for path in tmp_path.rglob("*")] == ["in"]


@given(st.integers(0, 250), st.binary(min_size=1, max_size=2))
def test_a_damaged_zip_is_unpacked_or_refused_but_never_crashes(tmp_path_factory, at, junk):
    data, folder = zipped({"a/b.jpg": b"x" * 30, "c": b"y"}), tmp_path_factory.mktemp("zip")
    try:
        archives.unpack(io.BytesIO(data[:at] + junk + data[at + len(junk) :]), folder)
    except archives.ArchiveError:
        return
    assert {path.read_bytes() for path in folder.rglob("*") if path.is_file()} <= {b"x" * 30, b"y"}


def test_a_zip_from_macos_gives_its_people(tmp_path):
    decomposed = unicodedata.normalize("NFD", "Zoë").encode()
    data = zipped(
        {
            "Staff/2027/QQQQQ/a.jpg": b"1",
            "Staff/2027/zoë/b.jpg": b"2",
            "Staff/2027/li/holiday/c.jpg": b"3",
            "Staff/2027/li/.DS_Store": b"",
            "Staff/2027/li/Thumbs.db": b"",
            "__MACOSX/Staff/2027/li/._c.jpg": b"",
            "Staff/readme.txt": b"",
            "Staff/names.csv": "Folder;Name;Notes\nLI;李娜;Night shift\nnobody;X;",
        }
    ).replace(b"QQQQQ", decomposed)  # UTF-8, with no flag that says so
    archives.unpack(io.BytesIO(data), tmp_path)
    found = people.scan(tmp_path)
    assert [
        (unicodedata.normalize("NFC", p.name), len(p.photos), p.notes) for p in found.people
    ] == [
        ("Zoë", 2, ""),
        ("李娜", 1, "Night shift"),
        ("X", 0, ""),
    ]
    assert [path for path, _ in found.skipped] == ["Staff/readme.txt"]


def test_a_single_persons_folder_is_no_wrapper(tmp_path):
    assert [
        p.name
        for p in people.scan(written(tmp_path, {"Ada/1.jpg": b"", "Ada/old/2.jpg": b""})).people
    ] == ["Ada"]


def from_windows(name, code_page):
    raw, buffer = name.encode(code_page), io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        entry = zipfile.ZipInfo(f"Staff\\{'Q' * len(raw)}\\a.jpg")
        entry.create_system = 0
        archive.writestr(entry, b"1")
        archive.writestr("Staff/desktop.ini", b"")
    return io.BytesIO(buffer.getvalue().replace(b"Q" * len(raw), raw))


@pytest.mark.parametrize(
    ("name", "code_page"),
    [("Zoë Müller", "cp850"), ("Ада", "cp866"), ("李娜", "cp936"), ("表 太郎", "cp932")],
)
def test_a_name_in_a_code_page_is_refused_until_the_user_says_which(tmp_path, name, code_page):
    with pytest.raises(archives.ArchiveError, match="code page"):
        archives.unpack(from_windows(name, code_page), tmp_path)
    archives.unpack(from_windows(name, code_page), tmp_path, code_page)
    assert [person.name for person in people.scan(tmp_path).people] == [name]


@given(st.text('name,;\t"\r\n\0 é1.', max_size=40))
def test_any_text_is_read_as_a_table_or_refused(tmp_path_factory, text):
    path = written(tmp_path_factory.mktemp("table"), {"t.csv": f"name{text}"}) / "t.csv"
    try:
        rows = tables.read(path, ["name"])
    except tables.TableError:
        return
    assert all(any(row.values()) and "\0" not in "".join(row.values()) for _, row in rows)

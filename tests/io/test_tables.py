import numpy as np
import openpyxl
import pandas as pd
import pytest

from unseen import InputError, hypotheses, particles, ridges
from unseen.io.tables import write_table

AXES = np.array([[1250.5, 980.25], [1.062, 0.5], [33.0, 21.125], [7.5, 7.25]])
SIGNAL = np.column_stack([np.arange(40) / 200, np.round(1500 * np.sin(np.arange(40)), 3)])
TABLES = {
    "particles": [
        ["Label", "Major (µm)", "Minor (µm)"],
        *([f"grain é {i}", *row] for i, row in enumerate(AXES.tolist())),
    ],
    "signal": [["Time [s]", "Pressure (µPa)"], *SIGNAL.tolist()],
    "hypotheses": [
        ["Hypothesis", "Prior", "Likelihood"],
        ["grippe sévère", 0.25, 1.125],
        ["rhume", 0.75, 0.125],
    ],
}


def text(rows, delimiter=",", number=str, end="\n"):
    return end.join(delimiter.join(c if isinstance(c, str) else number(c) for c in row) for row in rows) + end


def workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet()
    for row in [["Run 7"], [], *rows]:
        sheet.append([None, *row])
    book.save(path)


def comma(value):
    return str(value).replace(".", ",")


FORMS = {
    "plain": lambda rows: text(rows).encode(),
    "tabs, UTF-16": lambda rows: text(rows, "\t", end="\r\n").encode("utf-16"),
    "semicolons, decimal commas, Windows": lambda rows: text(rows, ";", comma, "\r\n").encode("cp1252"),
    "quoted decimal commas": lambda rows: text(rows, ",", lambda v: f'"{comma(v)}"').encode("utf-8-sig"),
    "thousands": lambda rows: text(
        rows, ";", lambda v: f"{v:,}".translate(str.maketrans(",.", ".,"))
    ).encode(),
    "old Mac line ends": lambda rows: text(rows, end="\r").encode(),
    "preamble": lambda rows: ("sep=,\n[Run]\ndate=2027-01-01\ngain, 3\n\n" + text(rows)).encode(),
    "blank rows and padding": lambda rows: text([[*row, ""] for row in rows], " , ", end="\n,,\n").encode(),
    "repeated header and totals": lambda rows: text(
        [*rows[:2], rows[0], *rows[2:], ["Mean", *rows[1][1:]]]
    ).encode(),
}


def check(kind, path):
    if kind == "particles":
        outlines = particles.read(path)
        assert (
            np.array_equal(np.column_stack([outlines.major, outlines.minor]), AXES) and outlines.unit == "µm"
        )
    elif kind == "signal":
        recording = ridges.read(path)
        assert np.allclose(recording.samples, SIGNAL[:, 1], rtol=1e-14) and recording.rate == 200
    else:
        assert hypotheses.read(path).posterior.to_dict() == pytest.approx(
            {"grippe sévère": 0.75, "rhume": 0.25}
        )


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(tmp_path, kind, form):
    (tmp_path / "t.csv").write_bytes(FORMS[form](TABLES[kind]))
    check(kind, tmp_path / "t.csv")


@pytest.mark.parametrize("kind", TABLES)
def test_workbooks(tmp_path, kind):
    workbook(tmp_path / "t.xlsx", TABLES[kind])
    check(kind, tmp_path / "t.xlsx")


@pytest.fixture
def saved(tmp_path):
    def save(content):
        (tmp_path / "t.txt").write_text(content, encoding="utf-8")
        return tmp_path / "t.txt"

    return save


@pytest.mark.parametrize(
    ("content", "degrees"),
    [
        (" \tArea\tMajor\tMinor\tAngle\n1\t25.13\t8\t4\t30\n", 30),
        (",axis_major_length,axis_minor_length,orientation\n0,8,4,-1.0472\n", 30),
        (
            "ImageNumber,AreaShape_MajorAxisLength,AreaShape_MinorAxisLength,AreaShape_Orientation\n1,8,4,-60\n",
            30,
        ),
        ("object_id\tobject_major\tobject_minor\n[t]\t[f]\t[f]\na\t8\t4\n", None),
        ("PID\n[Image]\nMajor=3\n[Data]\n!Item;Label;Major;Minor\n1;a;8;4\n", None),
        ("Length,Width\n8,4\n", None),
        ("xFe max [mm],xFe min [mm]\n8,4\n", None),
        ("Major (mm),Minor (um)\n8,4000\n", None),
        ("Area (px),Major (µm),Minor (µm)\n100.5,8,4\n", None),
        ("Area (mm²),Major (µm),Minor (µm)\n25.13e-6,4,2\n", None),
        ("Nuclei_AreaShape_MajorAxisLength,Nuclei_AreaShape_MinorAxisLength\n8,4\n", None),
        ("Major,Minor,Angle\n8,4,0.5236\n", 30),
        ("Major,Minor,Angle (Grad)\n8,4,3\n", 3),
        ("Major,Minor,Orientation (rad)\n8,4,2.618\n", 150),
        ("Area,AR\n25.13274,2\n", None),
        ("Feret,Min. Feret\n8,4\n", None),
        ("Area,Major,Minor\n25.13,4,2\n", None),
        (
            "% note\n@relation r\n@attribute Major_Axis_Length real\n@attribute 'Minor Axis Length' "
            "real\n@data\n8,4\n",
            None,
        ),
        ("017\nnum-fields|3\nid|int32\nraw_legendre_major|double\nraw_legendre_minor|double\n1|8|4\n", None),
    ],
)
def test_programs_need_no_options(saved, content, degrees):
    outlines = particles.read(saved(content))
    assert [*outlines.major, *outlines.minor] == pytest.approx([8, 4])
    assert degrees is None or np.degrees(outlines.angle[0]) == pytest.approx(degrees, abs=0.01)


def test_other_columns_are_named_and_dropped_rows_are_counted(saved):
    outlines = particles.read(saved("L,W\nmm,mm\n8,4\n,3\n5,n/a\n0,0\n2,6\n"), major="l", minor="W")
    assert (outlines.major.tolist(), outlines.unit) == ([8, 6], "mm")
    assert "Dropped 3 of 5 rows" in outlines.notes[1] and "line 4" in outlines.notes[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Major;Minor\n1,062;900\n1,200;800\n", "Line 2, column Major: the comma in '1,062'"),
        ("Major,Minor\n1,5,1,2\n", "Line 2 has 4 cells"),
        ("Major (mm),Minor (px)\n1,2\n", "one unit"),
        ("Width,Colour\n1,red\n", "--major and --minor"),
        ("Major,Minor\n", "no rows"),
        ("Major;Minor\n1.062;900\n1.200;800\n", "the point in '1.062'"),
        ("Area,Major (µm),Minor (µm)\n25.13,4,2\n", "semi-axes or it is in another unit"),
        ("Length,Width,Height\n3,2,1\n", "--major and --minor"),
    ],
)
def test_ambiguous_tables_name_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        particles.read(saved(content))


def test_one_column_of_decimal_commas_with_a_missing_sample(saved):
    values = np.round(np.sin(np.arange(40)) / 5, 4)
    recording = ridges.read(saved("\n".join("" if i == 7 else comma(v) for i, v in enumerate(values))))
    assert np.array_equal(recording.samples, np.where(np.arange(40) == 7, np.nan, values), equal_nan=True)
    assert recording.rate is None


def test_absent_rows_are_missing_samples_and_a_stretch_keeps_its_clock(saved):
    rows = [["t (ms)", "a", "b"], *([1000 + 4 * i, i % 3, i % 5] for i in range(100) if i != 50)]
    recording = ridges.read(saved(text(rows)), channel="b", start=1.1, stop=1.3)
    assert (recording.rate, recording.start, len(recording)) == (250, pytest.approx(1.1), 50)
    assert np.isnan(recording.samples[25]) and recording.samples[26] == 1


def test_text_is_never_a_formula(tmp_path):
    write_table(
        tmp_path / "t.csv", pd.DataFrame({"=name": ["=1+1", "-2+3", "@x", "fine"], "n": [-1.5, 2, 3, 4]})
    )
    assert (tmp_path / "t.csv").read_text("utf-8-sig").split() == [
        "'=name,n",
        "'=1+1,-1.5",
        "'-2+3,2.0",
        "'@x,3.0",
        "fine,4.0",
    ]


@pytest.mark.parametrize(
    ("header", "row", "rate"),
    [
        ("millis,x", lambda i: f"{2 * i},", 500),
        ("time [hrs],x", lambda i: f"{i / 2},", 1 / 1800),
        ("time,T", lambda i: f"{i / 4},", 4),
        ("time,x", lambda i: f"{(23 + (50 + i) // 60) % 24:02}:{(50 + i) % 60:02}:00,", 1 / 60),
        ("date,time,x", lambda i: f"2027-01-01,10:50:{i:02},", 1),
    ],
)
def test_clocks(saved, header, row, rate):
    recording = ridges.read(saved("\n".join([header, *(f"{row(i)}{i * i}.5" for i in range(40))])))
    assert recording.rate == pytest.approx(rate) and np.array_equal(
        recording.samples, np.arange(40) ** 2 + 0.5
    )


def test_times_too_coarse_for_the_rate_give_way_to_a_given_one(saved):
    path = saved(text([["time", "x"], *([i // 10, i % 7] for i in range(50))]))
    assert np.array_equal(ridges.read(path, rate=10).samples, np.arange(50) % 7)


def test_a_mass_is_not_a_sampling_weight(saved):
    assert particles.read(saved("Major,Minor,Weight (mg)\n2,1,5\n4,3,40\n")).weight.tolist() == [1, 1]


@pytest.mark.parametrize(
    ("rows", "majors"),
    [
        ("SD,4,2 HD,6,2 SD,8,2 SD,5,3", [4, 6, 8, 5]),
        ("SD,4,2 SD,6,2", [4, 6]),
        ("Al,4,2 Bo,6,2 Cy,8,2 Max,5,3", [4, 6, 8, 5]),
        ("Al,4,2 Bo,6,2 Cy,8,2 Max,8,2 SD,2,0", [4, 6, 8]),
        ("a,4,2 a,6,2 a,8,2 Mean,6,2 b,1,1 b,2,1 b,3,1 Mean,2,1 c,9,1", [4, 6, 8, 1, 2, 3, 9]),
        ("1,4,2 2,6,2 Max,7,3", [4, 6]),
    ],
)
def test_a_row_is_a_total_only_on_evidence(saved, rows, majors):
    assert particles.read(saved("\n".join(["Sample,Major,Minor", *rows.split()]))).major.tolist() == majors


@pytest.mark.parametrize("extra", ["likelihood x prior", "Likelihood (normalised)", "likelihood ratio"])
def test_worked_columns_are_no_observations(saved, extra):
    path = saved(f"name,prior,likelihood,{extra}\nB,1,.2,.3\nMax,1,.8,.7\n")
    assert hypotheses.read(path).posterior.tolist() == pytest.approx([0.2, 0.8])


def test_a_unit_converts_and_a_scale_multiplies(saved):
    path = saved("Major (µm),Minor (µm)\n8,4\n")
    assert particles.read(path, unit="mm").major == pytest.approx([0.008])
    assert particles.read(path, scale=0.001, unit="mm").major == pytest.approx([0.008])
    with pytest.raises(InputError, match="--scale"):
        particles.read(saved("Major (px),Minor (px)\n8,4\n"), unit="mm")


def test_flowcam_is_in_microns_unless_a_scale_is_given(saved):
    names = ["raw_legendre_major", "raw_legendre_minor", "length", "width"]
    path = saved("017\nnum-fields|4\n" + "".join(f"{name}|double\n" for name in names) + "8|4|14|7\n")
    assert (particles.read(path).major[0], particles.read(path).unit) == (14, "µm")
    assert particles.read(path, scale=2, unit="µm").major[0] == 16


@pytest.mark.parametrize("joint", ["_", "\n"])
def test_one_of_several_objects_must_be_chosen(saved, joint):
    objects = ["Cells"] * 3 + ["Nuclei"] * 3
    features = [f"AreaShape_{name}" for name in ("MajorAxisLength", "MinorAxisLength", "Orientation")] * 2
    header = [objects, features] if joint == "\n" else [map("_".join, zip(objects, features, strict=True))]
    path = saved(text([*header, [20, 10, 0, 8, 4, -60]]))
    with pytest.raises(InputError, match="several objects"):
        particles.read(path)
    found = particles.read(path, major=f"Nuclei_{features[0]}", minor=f"Nuclei_{features[1]}")
    assert (found.major[0], np.degrees(found.angle[0])) == pytest.approx((8, 30))


def test_numbers_are_written_whole(tmp_path):
    times = 1.7e9 + np.arange(5) / 48_000
    write_table(tmp_path / "t.csv", pd.DataFrame({"time": times}))
    assert list(map(float, (tmp_path / "t.csv").read_text("utf-8-sig").split()[1:])) == times.tolist()


def test_an_ungrouped_thousand_shows_that_points_are_decimal(tmp_path):
    (tmp_path / "a.csv").write_text(" ;Max;Major;Minor\n1;948;5.987;3.828\n2;1046;16.559;9.688\n")
    assert particles.read(tmp_path / "a.csv").major.tolist() == [5.987, 16.559]

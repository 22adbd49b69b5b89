"""A bank's images: their syntax, loading, limits and storage."""

import csv
import os
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.banks.toml_format import parse_bank, serialize_bank
from diagnose.models.keyed.duplicates import find_duplicate_items
from diagnose.schema.rich_text import ImageReference, find_image_references, format_image_reference
from tests.helpers.images import make_raster, make_svg


def write_bank(directory, *questions, option="yes"):
    directory.mkdir(exist_ok=True)
    path = directory / "bank.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["item", "question", "A", "B", "correct", "misconception B", "topic"])
        for number, question in enumerate(questions, 1):
            writer.writerow([f"Q{number}", question, option, "no", "A", "flip", f"T{number}"])
    return path


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("![A line]()", [("A line", "")]),
        ("![Two\nlines, [0, 1] (closed)](a.png)", [("Two\nlines, [0, 1] (closed)", "a.png")]),
        (
            '![](<my file.png> "Title") ![b](my%20file.png)',
            [("", "my file.png"), ("b", "my file.png")],
        ),
        ("![a](copy (2).png))", [("a", "copy (2).png")]),
        (r"![\( x \)](a.png)", [(r"\( x \)", "a.png")]),
        (r"\( n![a](b) \)", []),
        ("[a link](a.png) 5![3]", []),
    ],
)
def test_find_image_references(text, expected):
    assert find_image_references(text) == [ImageReference(*pair) for pair in expected]


@settings(derandomize=True, max_examples=100)
@given(st.text("![]()\\$ a\n"), st.text('%20()<>" aé\n\u2003'))
def test_format_image_reference_round_trip(alternative_text, name):
    (reference,) = find_image_references(format_image_reference(alternative_text, name))
    assert reference.name == name
    assert reference.alternative_text.replace(" ", "") == alternative_text.replace(" ", "")


@pytest.mark.parametrize("image_format", ["png", "jpeg", "gif", "webp"])
def test_image_media_type(image_format):
    assert dx.Image(make_raster(image_format=image_format)).media_type == f"image/{image_format}"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not valid PNG"),
        (b"<html><p>text</p></html>", "not valid PNG"),
        (b'<?xml version="1.0" encoding="unknown"?><a/>', "not valid PNG"),
        (make_raster(image_format="BMP"), "not valid PNG"),
        (make_svg("<script>1</script>"), "contains a script"),
        (make_svg("<script>1</script>").decode().encode("utf-16"), "contains a script"),
        (make_svg('<rect onload="1"/>'), "contains a script"),
        (make_svg('<a href="java&#10;script:1"/>'), "contains a script"),
        (make_svg('<iframe xmlns="http://www.w3.org/1999/xhtml"/>'), "contains a script"),
        (b'<?xml-stylesheet href="a.xsl"?>' + make_svg(), "style sheet"),
    ],
)
def test_image_invalid_content(content, message):
    with pytest.raises(BankError, match=message):
        dx.Image(content)


def test_load_bank_images_survive_saving_and_keep_fingerprint(tmp_path):
    path = write_bank(
        tmp_path / "bank", r"![a](img\a.png)", "![c](missing.png)", option="![b](b%201.svg)"
    )
    fingerprint = dx.load_bank(path).fingerprint
    (path.parent / "img").mkdir()
    (path.parent / "img/a.png").write_bytes(make_raster())
    (path.parent / "b 1.svg").write_bytes(make_svg())
    bank = dx.load_bank(path)
    contents = {name: image.content for name, image in bank.images.items()}
    assert contents == {r"img\a.png": make_raster(), "b 1.svg": make_svg()}
    assert bank.fingerprint == fingerprint
    dx.save_bank(bank, tmp_path / "saved.toml")
    assert dx.load_bank(tmp_path / "saved.toml") == bank == pickle.loads(pickle.dumps(bank))
    assert list(parse_bank(serialize_bank(bank.on("T2"))).images) == ["b 1.svg"]


@pytest.mark.parametrize(
    "name",
    ["../outside.png", "..%2Foutside.png", r"..\outside.png", "link.png", "up/outside.png", None],
)
def test_load_bank_image_outside_directory(tmp_path, name):
    outside_path = tmp_path / "outside.png"
    outside_path.write_bytes(make_raster())
    path = write_bank(tmp_path / "bank", f"![a]({name or outside_path})")
    (path.parent / "link.png").symlink_to(outside_path)
    (path.parent / "up").symlink_to(tmp_path)
    bank = dx.load_bank(path)
    assert bank.find_image_names()
    assert not bank.images


def test_load_bank_image_through_internal_link(tmp_path):
    path = write_bank(tmp_path / "bank", "![a](link.png)")
    (path.parent / "a.png").write_bytes(make_raster())
    (path.parent / "link.png").symlink_to("a.png")
    (tmp_path / "alias").symlink_to(path.parent)
    assert list(dx.load_bank(tmp_path / "alias/bank.csv").images) == ["link.png"]


@pytest.mark.parametrize("name", ["", ".", "pipe", "loop", "a%00.png", "a" * 5000])
def test_load_bank_image_that_is_no_regular_file(tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    assert not dx.load_bank(write_bank(tmp_path, f"![a]({name})")).images


def test_load_bank_image_size_limits(tmp_path):
    image_path = tmp_path / "a.png"
    image_path.write_bytes(make_raster().ljust(5_000_000))
    questions = [f"![a]({'./' * count}a.png)" for count in range(7)]
    assert len(dx.load_bank(write_bank(tmp_path, *questions[:6])).images) == 6
    with pytest.raises(BankError, match="limit of 30 MB in total"):
        dx.load_bank(write_bank(tmp_path, *questions))
    image_path.write_bytes(make_raster().ljust(5_000_001))
    with pytest.raises(BankError, match="'a.png': the image exceeds the limit of 5 MB"):
        dx.load_bank(write_bank(tmp_path, questions[0]))


@pytest.mark.parametrize(
    "value", ['"a.png"', '"data:image/png;base64,A"', '"data:;base64,AAAA"', "1"]
)
def test_parse_bank_invalid_image(tmp_path, value):
    text = serialize_bank(dx.load_bank(write_bank(tmp_path, "![a](a.png)")))
    with pytest.raises(BankError, match=r"images\.a\.png: "):
        parse_bank(f'{text}\n[images]\n"a.png" = {value}')


def test_find_duplicate_items_distinguishes_images(tmp_path):
    questions = [f"Area? ![A shape]({name})" for name in ("a.png", "b.png", "", "", "a.png")]
    assert find_duplicate_items(dx.load_bank(write_bank(tmp_path, *questions)).items) == [[0, 4]]


def test_save_bank_warns_of_missing_image_and_keeps_text(tmp_path, caplog):
    bank = dx.load_bank(write_bank(tmp_path, "What does ![x](y.png) mean in Markdown?"))
    assert not caplog.text
    dx.save_bank(bank, tmp_path / "saved.toml")
    assert "item 'Q1': the image 'y.png' is missing" in caplog.text
    assert dx.load_bank(tmp_path / "saved.toml") == bank

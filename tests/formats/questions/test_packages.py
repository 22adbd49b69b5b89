"""Packages, images, uploads, and the limits on untrusted files."""

import base64
import contextlib
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diagnose as dx
from diagnose.errors import BankError
from diagnose.formats.banks.loader import load_bank_bytes
from diagnose.formats.questions import collector, documents, importer, sources
from diagnose.schema.rich_text import find_image_references
from tests.formats.questions import samples
from tests.formats.questions.samples import (
    BLUE_IMAGE,
    QTI3_CHOICES,
    RED_IMAGE,
    format_moodle_answer,
    format_moodle_question,
    format_moodle_quiz,
    format_qti1_item,
    format_qti1_quiz,
    format_qti3_item,
    format_rule,
    write_package,
)
from tests.helpers.images import make_svg

SHEET = "question,A,B,correct\n![A](images/a.png),1,2,A\n"


def list_images(bank):
    """Return the content of each image in the questions."""
    references = (entry for item in bank.items for entry in find_image_references(item.text))
    return [bank.images[entry.name].content for entry in references]


def format_embedded_file(content):
    return f'<file name="a b.png" path="/">{base64.b64encode(content).decode()}</file>'


def test_import_canvas_course_package(tmp_path):
    markup = '<img src="%24IMS-CC-FILEBASE%24/Uploaded%20Media/a.png?canvas_download=1">'
    group = "<sourcebank_ref>b1</sourcebank_ref>"
    members = {
        "g1/assessment_qti.xml": format_qti1_quiz(format_qti1_item(text="Reduced")),
        "g1/assessment_meta.xml": "<quiz><title>Quiz</title></quiz>",
        "non_cc_assessments/g1.xml.qti": format_qti1_quiz(format_qti1_item(text=markup), group),
        "web_resources/Uploaded Media/a.png": RED_IMAGE,
        "__MACOSX/g1/._assessment_qti.xml": b"\0\5",
    }
    loaded = dx.import_bank(write_package(tmp_path / "course.imscc", members))
    assert list_images(loaded.bank) == [RED_IMAGE]
    assert (loaded.bank.name, len(loaded.bank.items)) == ("course", 1)
    assert ["bank 'b1'" in fault.message for fault in loaded.notices] == [True]


def test_import_qti3_package(tmp_path):
    references = "".join(f'<qti-assessment-item-ref href="items/{key}.xml"/>' for key in "bad")
    passage = '<qti-assessment-stimulus-ref href="../passages/p.xml"/>'
    members = {
        "test.xml": '<qti-assessment-test><qti-assessment-section title="Shapes">'
        f"{references}</qti-assessment-section></qti-assessment-test>",
        "items/a.xml": format_qti3_item(f'<img src="p.png"/>{QTI3_CHOICES}', item_id="a"),
        "items/b.xml": format_qti3_item(extra=passage, item_id="b"),
        "items/c.xml": "<broken",
        "items/p.png": RED_IMAGE,
        "passages/p.xml": '<qti-assessment-stimulus><qti-stimulus-body><img src="p.png"/>'
        "</qti-stimulus-body></qti-assessment-stimulus>",
        "passages/p.png": BLUE_IMAGE,
    }
    loaded = dx.import_bank(write_package(tmp_path / "test.zip", members))
    assert [(item.id, item.topic) for item in loaded.bank.items] == [
        ("b", "Shapes"),
        ("a", "Shapes"),
    ]
    assert list_images(loaded.bank) == [BLUE_IMAGE, RED_IMAGE]
    missing_file, malformed_file = map(str, loaded.losses)
    assert "lists the file 'items/d.xml'" in missing_file
    assert "'items/c.xml': it is not valid XML" in malformed_file


def test_import_moodle_embedded_files_with_one_name(import_xml):
    contents = [RED_IMAGE, BLUE_IMAGE, make_svg("<script>alert(1)</script>")]
    questions = [
        format_moodle_question(
            '<img src="@@PLUGINFILE@@/a%20b.png">',
            name=f"q{index}",
            files=format_embedded_file(content),
        )
        for index, content in enumerate(contents)
    ]
    loaded = import_xml(format_moodle_quiz(*questions))
    assert list_images(loaded.bank) == [RED_IMAGE, BLUE_IMAGE]
    assert "contains a script" in loaded.skipped[0].message


@pytest.mark.parametrize("suffix", [".xml", ".zip"])
def test_import_bank_reads_no_image_outside(tmp_path, suffix):
    directory = tmp_path / "bank"
    directory.mkdir()
    outside_path = tmp_path / "outside.png"
    outside_path.write_bytes(RED_IMAGE)
    (directory / "link.png").symlink_to(outside_path)
    (directory / "inside.png").write_bytes(BLUE_IMAGE)
    urls = ["../outside.png", "..%2Foutside.png", r"..\outside.png", outside_path, "link.png"]
    urls += [outside_path.as_uri(), "inside.png"]
    text = format_qti1_quiz(*(format_qti1_item(text=f'<img src="{url}"/>') for url in urls))
    (directory / "q.xml").write_text(text)
    members = {"q.xml": text, "../outside.png": RED_IMAGE, "inside.png": BLUE_IMAGE}
    write_package(directory / "q.zip", members)
    loaded = dx.import_bank(directory / f"q{suffix}")
    assert (list_images(loaded.bank), len(loaded.skipped)) == ([BLUE_IMAGE], 6)


@pytest.mark.parametrize(
    "doctype",
    ['[<!ENTITY e SYSTEM "{uri}">]', '[<!ENTITY e "text">]', 'SYSTEM "{uri}"'],
)
def test_import_bank_refuses_entities(import_xml, tmp_path, doctype):
    path = tmp_path / "private.txt"
    path.write_text('<!ENTITY e "private">')
    quiz = format_moodle_quiz(format_moodle_question(name="&e;"))
    with pytest.raises(BankError, match="entities"):
        import_xml(f"<!DOCTYPE quiz {doctype.format(uri=path.as_uri())}>{quiz}")


def test_import_bank_ignores_external_dtd(import_xml):
    doctype = '<!DOCTYPE questestinterop SYSTEM "ims_qtiasiv1p2.dtd">'
    assert len(import_xml(doctype + format_qti1_quiz(format_qti1_item())).bank.items) == 1


@pytest.mark.parametrize(
    ("module", "limit_name"),
    [
        (sources, "MAX_MEMBER_COUNT"),
        (sources, "MAX_PACKAGE_BYTES"),
        (importer, "MAX_XML_BYTES"),
        (documents, "MAX_TAG_COUNT"),
        (collector, "MAX_ITEM_COUNT"),
    ],
)
def test_import_package_limits(tmp_path, monkeypatch, module, limit_name):
    path = write_package(tmp_path / "a.zip", {"a.xml": format_qti3_item(), "b.png": RED_IMAGE})
    monkeypatch.setattr(module, limit_name, 0)
    with pytest.raises(BankError, match="exceeds? the limit"):
        dx.import_bank(path)


def test_import_package_unbounded_compression(tmp_path):
    path = write_package(tmp_path / "a.zip", {"a.xml": format_qti3_item()}, zipfile.ZIP_BZIP2)
    with pytest.raises(BankError, match="only Deflate"):
        dx.import_bank(path)


def test_load_bank_bytes_zipped_sheet(tmp_path):
    members = {"quiz/shapes.csv": SHEET, "quiz/images/a.png": RED_IMAGE}
    content = write_package(tmp_path / "a.zip", members).read_bytes()
    bank = load_bank_bytes(content, "upload", media_type="application/zip").bank
    assert (bank.name, list_images(bank)) == ("shapes", [RED_IMAGE])


def test_load_bank_bytes_messages_name_upload():
    assert load_bank_bytes(SHEET.encode(), "../../shapes.CSV").bank.name == "shapes"
    with pytest.raises(BankError, match=r"^mine\.xml: it is not valid XML"):
        load_bank_bytes(b"<", "mine", media_type="text/xml; charset=utf-8")
    with pytest.raises(BankError, match="is not a bank"):
        load_bank_bytes(b"", "a.pdf", media_type="application/pdf")


FUZZ_SEEDS = [
    format_moodle_quiz(
        format_moodle_question(
            '<ol><li><img src="@@PLUGINFILE@@/a%20b.png"><math><mi>x</mi></math>',
            files=format_embedded_file(RED_IMAGE),
        ),
        format_moodle_question(
            "N", format_moodle_answer("1", 100, "<tolerance>1</tolerance>"), "numerical", "n"
        ),
    ),
    format_qti1_quiz(
        format_qti1_item(),
        format_qti1_item(
            format_rule("<vargt>0</vargt><varlte>1</varlte>"), samples.QTI1_NUMBER, item_id="n"
        ),
    ),
    format_qti3_item(f"<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>{QTI3_CHOICES}"),
    format_qti3_item(
        samples.QTI3_ENTRY,
        "1",
        "float",
        '<qti-mapping><qti-map-entry map-key="2" mapped-value="1"/></qti-mapping>',
    ),
]
FUZZ_VALUES = [
    "",
    " ",
    "-1",
    "0",
    "1e999",
    "NaN",
    "*",
    "²",
    "../a",
    "%00",
    "data:,",
    "'=",
    "![",
    "R",
]
FUZZ_TAGS = sorted(set(re.findall(r"<([\w-]+)", "".join(FUZZ_SEEDS))))


@settings(max_examples=10 * settings().max_examples)
@given(st.sampled_from(FUZZ_SEEDS), st.data())
def test_fuzz_xml_readers(seed, data):
    root = documents.etree.fromstring(seed)
    for _ in range(data.draw(st.integers(1, 3))):
        element = data.draw(st.sampled_from(list(root.iter())[1:] or [root]))
        mutation = data.draw(st.sampled_from(["text", "attribute", "tag", "clear"]))
        if mutation == "tag":
            element.tag = data.draw(st.sampled_from(FUZZ_TAGS))
        elif mutation == "clear":
            element.clear()
        elif mutation == "attribute" and element.keys():
            name = data.draw(st.sampled_from(element.keys()))
            element.set(name, data.draw(st.sampled_from(FUZZ_VALUES)))
        else:
            element.text = data.draw(st.sampled_from(FUZZ_VALUES))
    with contextlib.suppress(dx.DiagnoseError):
        assert load_bank_bytes(documents.etree.tostring(root), "a.xml").bank.fingerprint


@settings(max_examples=5 * settings().max_examples)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), min_size=1, max_size=3))
def test_fuzz_package_bytes(tmp_path_factory, mutations):
    members = {"a.xml": format_qti3_item(f'<img src="b.png"/>{QTI3_CHOICES}'), "b.png": RED_IMAGE}
    path = write_package(tmp_path_factory.getbasetemp() / "fuzz.zip", members)
    content = bytearray(path.read_bytes())
    for offset, value in mutations:
        content[-offset % len(content)] = value
    with contextlib.suppress(dx.DiagnoseError):
        assert load_bank_bytes(bytes(content), "a.zip").bank.fingerprint

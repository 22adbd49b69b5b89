"""Import of a bank from one XML file or from a zip package. The root element gives the format."""

import contextlib
import functools
import posixpath
from collections.abc import Iterator
from pathlib import Path

from diagnose.errors import BankError, Fault
from diagnose.formats.input_files import MEGABYTE, XML_SUFFIXES, translate_read_errors
from diagnose.formats.loaded_bank import LoadedBank
from diagnose.formats.questions.collector import QuestionCollector
from diagnose.formats.questions.documents import MAX_XML_BYTES, Element, get_child_text, parse_xml
from diagnose.formats.questions.entries import QuestionEntry
from diagnose.formats.questions.image_store import parse_file_url
from diagnose.formats.questions.moodle import iter_moodle_entries
from diagnose.formats.questions.qti1 import iter_qti1_entries
from diagnose.formats.questions.qti2 import read_qti2_question
from diagnose.formats.questions.records import UnsupportedQuestionError
from diagnose.formats.questions.sources import (
    DirectorySource,
    FileSource,
    PackageSource,
    normalize_path,
)
from diagnose.formats.questions.text_converter import TextConverter

_QUESTION_ROOT_TAGS = ("quiz", "questestinterop", "assessmentitem")
_MANIFEST_NAME = "imsmanifest.xml"
_CANVAS_SETTINGS_NAME = "assessment_meta.xml"
_MAX_STIMULUS_BYTES = MEGABYTE


def import_xml_file(path: Path) -> LoadedBank:
    """Import a QTI or Moodle XML file. Its images are read from its directory.

    Raises:
        BankError: If the file is invalid, exceeds a limit, or has no supported question.
    """
    with translate_read_errors(path, BankError, MAX_XML_BYTES):
        root = parse_xml(path.read_bytes(), str(path))
    if root.tag not in _QUESTION_ROOT_TAGS:
        raise BankError(
            f"{path}: its root element <{root.tag!s:.40}> is neither QTI questions nor Moodle XML; "
            "if it is part of a package, give the whole zip file"
        )
    importer = _Importer(DirectorySource(path.parent))
    importer.read_document(root, path.name, str(path))
    return importer.build_bank(path)


def import_package(package: PackageSource, path: Path) -> LoadedBank:
    """Import every question in the package at `path`: in the order of its tests, then its manifest.

    Raises:
        BankError: If the package is corrupt, exceeds a limit, or has no supported question.
    """
    names = list_question_files(package)
    if sum(package.members[name].file_size for name in names) > MAX_XML_BYTES:
        raise BankError(
            f"{path}: its XML files exceed the limit of {MAX_XML_BYTES // MEGABYTE} MB; "
            "export fewer questions"
        )
    importer = _Importer(package)
    locations = {name: f"{path}, file {name[:200]!r}" for name in names}
    contents = {name: package.read_file(name, MAX_XML_BYTES) or b"" for name in sorted(names)}

    def parse_member(name: str) -> Element | None:
        try:
            return parse_xml(contents.pop(name), locations[name])
        except BankError as error:
            importer.collector.losses += error.faults
            return None

    # Only the indexes are parsed in advance, so that one question file is in memory at a time.
    index_names = [name for name, content in contents.items() if _is_index(name, content)]
    indexes = {name: root for name in index_names if (root := parse_member(name)) is not None}
    importer.shuffled_quiz_ids = {
        root.get("identifier", "")
        for root in indexes.values()
        if get_child_text(root, "shuffle_answers") == "true"
    }
    topics = _list_item_files(indexes)
    importer.collector.check_capacity(len(topics), str(path))
    for name in dict.fromkeys([*topics, *contents]):
        if name not in package.members:
            message = f"the package lists the file {name[:200]!r}, but does not contain it"
            importer.collector.losses.append(Fault(message, location=str(path)))
        elif name in contents and (root := parse_member(name)) is not None:
            importer.read_document(root, name, locations[name], topics.get(name, ""))
    for name, root in indexes.items():
        importer.read_document(root, name, locations[name])
    return importer.build_bank(path)


def list_question_files(package: PackageSource) -> list[str]:
    """Return the members that may contain questions."""
    return [name for name in package.members if _is_question_file(name, package)]


def _is_question_file(name: str, package: PackageSource) -> bool:
    """Return whether a member is XML, other than the reduced copy of a quiz that Canvas adds."""
    directory, base_name = posixpath.split(name)
    parent, quiz_id = posixpath.split(directory)
    full_copy = posixpath.join(parent, "non_cc_assessments", f"{quiz_id}.xml.qti")
    if base_name == "assessment_qti.xml" and full_copy in package.members:
        return False
    return name.lower().endswith(XML_SUFFIXES)


def _is_index(name: str, content: bytes) -> bool:
    """Return whether a member is a manifest or a quiz's settings, or may list items."""
    is_test = b"assessmentItemRef" in content or b"assessment-item-ref" in content
    return is_test or posixpath.basename(name) in (_MANIFEST_NAME, _CANVAS_SETTINGS_NAME)


def _list_item_files(indexes: dict[str, Element]) -> dict[str, str]:
    """Return the question files that the indexes list, in order, each with its section's title."""
    topics: dict[str, str] = {}
    for name, root in indexes.items():
        for reference in root.iter("assessmentitemref"):
            sections = reference.iterancestors("assessmentsection")
            title = next(filter(None, (section.get("title") for section in sections)), "")
            topics.setdefault(_resolve_url(reference.get("href", ""), name), title)
    for name, root in indexes.items():
        for resource in root.iterfind("resources/resource"):
            if resource.get("type", "").startswith("imsqti_item") and resource.get("href"):
                topics.setdefault(_resolve_url(resource.get("href", ""), name), "")
    return topics


def _resolve_url(url: str, document_name: str) -> str:
    """Return the path that `url` names, within the source unless it leaves it."""
    path = posixpath.join(posixpath.dirname(document_name), parse_file_url(url))
    return normalize_path(path) or path


class _Importer:
    """Passes the questions of each document to `collector`."""

    def __init__(self, source: FileSource) -> None:
        self.collector = QuestionCollector(source)
        self.shuffled_quiz_ids: set[str] = set()
        self._source = source
        self._passages: dict[str, tuple[str, set[str]]] = {}
        self._bank_ids: set[str] = set()
        self._bank_references: dict[str, str] = {}

    def read_document(self, root: Element, name: str, location: str, topic: str = "") -> None:
        """Read the document at the path `name`. One that has no questions is ignored."""
        try:
            entries = list(self._iter_entries(root, topic))
        except RecursionError:
            raise BankError(f"{location}: its sections are nested too deeply") from None
        self.collector.check_capacity(len(entries), location)
        for entry in entries:
            self.collector.add_question(entry, name, location)
        self._bank_ids.update(bank.get("ident", "") for bank in root.iterchildren("objectbank"))
        for reference in root.iter("sourcebank_ref"):
            self._bank_references[(reference.text or "").strip()] = location

    def build_bank(self, path: Path) -> LoadedBank:
        """Return the bank, named after `path`, with a notice for each missing question bank."""
        for bank_id, location in self._bank_references.items():
            if bank_id not in self._bank_ids:
                message = (
                    f"a quiz draws questions from the bank {bank_id!r:.60}, which is not in the "
                    "export; export the whole course to include it"
                )
                self.collector.losses.append(Fault(message, location=location))
        return self.collector.build_bank(path.stem.removesuffix(".xml"), str(path))

    def _iter_entries(self, root: Element, topic: str) -> Iterator[QuestionEntry]:
        if root.tag == "quiz":
            yield from iter_moodle_entries(root)
        elif root.tag == "questestinterop":
            yield from iter_qti1_entries(root, self.shuffled_quiz_ids)
        elif root.tag == "assessmentitem":
            reader = functools.partial(read_qti2_question, read_stimulus=self._read_stimulus)
            yield QuestionEntry(root.get("identifier", ""), topic, root, reader)

    def _read_stimulus(self, url: str, converter: TextConverter) -> str:
        """Return the text of a passage that several items may share."""
        name = _resolve_url(url, converter.document_name)
        if name not in self._passages:
            self._passages[name] = "", set()
            content = self._source.read_file(name, _MAX_STIMULUS_BYTES) or b""
            passage_converter = converter.for_document(name)
            with contextlib.suppress(BankError):
                if (body := parse_xml(content, name).find("stimulusbody")) is not None:
                    text = passage_converter.convert_element(body)
                    self._passages[name] = text, passage_converter.font_styles
        text, font_styles = self._passages[name]
        if not text:
            raise UnsupportedQuestionError(f"its passage {url[:100]!r} is missing or unreadable")
        converter.font_styles |= font_styles
        return text

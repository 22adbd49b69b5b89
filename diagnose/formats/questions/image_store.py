"""Resolution of the image URLs in imported questions. Nothing is fetched from the network."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from diagnose.errors import BankError
from diagnose.formats.image_files import name_imported_image
from diagnose.formats.questions.sources import FileSource, normalize_path
from diagnose.schema.images import MAX_IMAGE_BYTES, MAX_TOTAL_IMAGE_BYTES, Image

_PLACEHOLDER_PATTERN = re.compile(r"\A(\$IMS[-_]CC[-_]FILE_?BASE\$|@@PLUGINFILE@@)/*")
_REMOTE_URL_PATTERN = re.compile(r"//|[A-Za-z][A-Za-z0-9+.-]+:")
_CANVAS_FILE_DIRECTORY = "web_resources"


def parse_file_url(url: str) -> str:
    """Return a URL's decoded path, without its query or a platform's placeholder for the base."""
    return _PLACEHOLDER_PATTERN.sub("", unquote(re.split(r"[?#]", url.strip(), maxsplit=1)[0]))


class ImageStore:
    """The images of one import, each named after a digest of its content.

    Attributes:
        images: The images read so far, by name.
    """

    def __init__(self, source: FileSource) -> None:
        self.images: dict[str, Image] = {}
        self._source = source
        self._total_bytes = 0
        self._results_by_path: dict[str, str | BankError | None] = {}

    def add_image(self, image: Image) -> str:
        """Store an image and return its name, or raise `BankError` past the bank's limit."""
        name = name_imported_image(image)
        if name not in self.images:
            if self._total_bytes + len(image.content) > MAX_TOTAL_IMAGE_BYTES:
                raise BankError(
                    f"a bank's images are limited to {MAX_TOTAL_IMAGE_BYTES / 1e6:g} MB in all; "
                    "export fewer questions"
                )
            self._total_bytes += len(image.content)
            self.images[name] = image
        return name

    def load_image(self, url: str, document_name: str) -> str:
        """Store the image at `url`.

        Args:
            url: A `data:` URL, or a path relative to the document or to a directory above it.
            document_name: The path, within the source, of the document that contains `url`.

        Returns:
            The image's name.

        Raises:
            BankError: If the image is remote, absent, invalid or too large.
        """
        if url.startswith("data:"):
            return self.add_image(Image.from_data_url(url))
        if _REMOTE_URL_PATTERN.match(url):
            raise BankError("it is on a web server, and images are never downloaded")
        for path in _iter_candidate_paths(parse_file_url(url), document_name):
            if path not in self._results_by_path:
                self._results_by_path[path] = self._read_image(path)
            result = self._results_by_path[path]
            if isinstance(result, BankError):
                raise BankError(*result.faults)
            if result:
                return result
        raise BankError("the export has no such file")

    def _read_image(self, path: str) -> str | BankError | None:
        """Return the stored image's name, the error that prevents it, or None if it is absent."""
        try:
            content = self._source.read_file(path, MAX_IMAGE_BYTES + 1)
            return None if content is None else self.add_image(Image(content))
        except BankError as error:
            # A new instance has no traceback, which would keep `content` in memory.
            return BankError(*error.faults)


def _iter_candidate_paths(relative_path: str, document_name: str) -> Iterator[str]:
    """Yield the path from the document's directory, then from the two directories above it."""
    directory = posixpath.dirname(document_name)
    for _ in range(3):
        for subdirectory in ("", _CANVAS_FILE_DIRECTORY):
            if path := normalize_path(posixpath.join(directory, subdirectory, relative_path)):
                yield path
        directory = posixpath.dirname(directory)

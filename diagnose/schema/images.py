"""The images that a bank holds."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Self
lazy import base64
lazy import hashlib
lazy from xml.parsers import expat

from attrs import field, frozen

from diagnose.errors import BankError

MAX_IMAGE_BYTES = 5_000_000
MAX_TOTAL_IMAGE_BYTES = 30_000_000
"""The limit for one bank. In Base64, that leaves 10 MB of a TOML file's 50 MB for the rest."""

_SIGNATURES = frozendict(
    {
        "image/png": rb"\x89PNG\r\n\x1a\n",
        "image/jpeg": rb"\xff\xd8\xff",
        "image/gif": rb"GIF8[79]a",
        "image/webp": rb"(?s)RIFF....WEBP",
    }
)
_SVG_ROOT_TAG = "http://www.w3.org/2000/svg svg"
_SCRIPTING_TAGS = frozenset(("script", "iframe", "frame", "embed", "object"))
_UNSUPPORTED_MESSAGE = "the image is not valid PNG, JPEG, GIF, WebP or SVG; save it as one of these"


@frozen
class Image:
    """A PNG, JPEG, GIF, WebP or SVG image of at most 5 MB.

    Attributes:
        content: The bytes of its file.
        media_type: Its type, such as "image/png", as determined from `content`.

    Raises:
        BankError: If `content` is too large, has another format, or is an SVG with a script.
    """

    content: bytes = field(repr=False)
    media_type: str = field(init=False)

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.content, bytes):
            raise BankError(f"An image's content must be bytes, got {self.content!r:.40}")
        if len(self.content) > MAX_IMAGE_BYTES:
            raise BankError(
                f"the image exceeds the limit of {MAX_IMAGE_BYTES / 1e6:g} MB; shrink it"
            )
        object.__setattr__(self, "media_type", _detect_media_type(self.content))

    @cached_property
    def data_url(self) -> str:
        """The image as a `data:` URL, for the `src` of an `<img>`."""
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"

    @cached_property
    def digest(self) -> str:
        """The SHA-256 digest of `content`, in hexadecimal."""
        return hashlib.sha256(self.content).hexdigest()

    @classmethod
    def from_data_url(cls, url: str) -> Self:
        """Decode a Base64 `data:` URL. The media type that it declares is ignored.

        Args:
            url: A URL such as `data_url` returns.

        Returns:
            The image.

        Raises:
            BankError: If `url` is malformed, or its content is not a valid image.
        """
        match = re.fullmatch(r"data:[^,]*;base64,(.*)", url, re.DOTALL)
        try:
            content = base64.b64decode(match[1]) if match else None
        except ValueError:
            content = None
        if content is None:
            raise BankError(f'expected a URL such as "data:image/png;base64,...", got {url!r:.40}')
        return cls(content)


def validate_images(images: Mapping[str, Image]) -> None:
    """Raise `BankError` unless `images` maps names to images, within the limit for one bank."""
    for name, image in images.items():
        if not isinstance(name, str) or not isinstance(image, Image):
            raise BankError(f"images must map names to Image objects, got {name!r}: {image!r:.40}")
    if sum(len(image.content) for image in images.values()) > MAX_TOTAL_IMAGE_BYTES:
        raise BankError(
            f"The bank's images exceed the limit of {MAX_TOTAL_IMAGE_BYTES / 1e6:g} MB in total; "
            "shrink them, or split the bank"
        )


def _detect_media_type(content: bytes) -> str:
    """Return the media type of a supported image, or raise `BankError`."""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, content):
            return media_type
    _validate_svg(content)
    return "image/svg+xml"


def _validate_svg(content: bytes) -> None:
    """Raise `BankError` unless `content` is an SVG document without scripts.

    A browser runs no script in an `<img>`. This check also covers an image opened on its own.
    """
    tags = []

    def check_element(tag: str, attributes: dict[str, str]) -> None:
        tags.append(tag)
        if tags[0] != _SVG_ROOT_TAG:
            raise BankError(_UNSUPPORTED_MESSAGE)
        is_scripted = tag.rpartition(" ")[2].lower() in _SCRIPTING_TAGS or any(
            name.lower().startswith("on") or "javascript:" in "".join(value.lower().split())
            for name, value in attributes.items()
        )
        if is_scripted:
            raise BankError("the SVG image contains a script; remove it, or save the image as PNG")

    def reject_instruction(target: str, _: str) -> None:
        if target == "xml-stylesheet":
            raise BankError("the SVG image links to a style sheet; save the image as PNG")

    # Expat loads no external entity, and limits the expansion of internal ones.
    parser = expat.ParserCreate(namespace_separator=" ")
    parser.StartElementHandler = check_element
    parser.ProcessingInstructionHandler = reject_instruction
    try:
        parser.Parse(content, True)  # noqa: FBT003
    except BankError:
        raise
    except expat.ExpatError, LookupError, ValueError:
        raise BankError(_UNSUPPORTED_MESSAGE) from None

"""The image files beside a bank, in a directory or a zip file: their names, loading and absence."""

import re
from collections.abc import Callable
from pathlib import Path
lazy import mimetypes

from attrs import evolve

from diagnose.errors import BankError, Fault
from diagnose.formats.input_files import resolve_contained_path
from diagnose.formats.loaded_bank import log_notices
from diagnose.models.bank import Bank
from diagnose.schema.images import MAX_IMAGE_BYTES, MAX_TOTAL_IMAGE_BYTES, Image

_IMPORTED_NAME_PATTERN = re.compile(r"images/[0-9a-f]{16}\.\w+")
"""Matches the results of `name_imported_image`."""


def name_imported_image(image: Image) -> str:
    """Return the name of an imported question's image, which is a digest of its content."""
    return f"images/{image.digest[:16]}{mimetypes.guess_extension(image.media_type)}"


def require_imported_images(bank: Bank) -> None:
    """Raise `BankError` if the bank lacks an image that was imported with its questions."""
    remedy = (
        "put the directory 'images' from `diagnose convert` beside the bank's file, or upload "
        "both in one zip file. If it is lost, convert the original export again"
    )
    faults = [
        Fault(f"the image {name!r} is missing", text.item_id)
        for name, text in bank.find_image_names().items()
        if name not in bank.images and _IMPORTED_NAME_PATTERN.fullmatch(name)
    ]
    if faults:
        summary = f"The bank {bank.name!r} lacks {len(faults):,} image(s); {remedy}"
        raise BankError(summary, *faults)


def check_images(bank: Bank) -> None:
    """Check the images of a bank that is about to be saved or served.

    Any missing name other than an imported image's is logged as a warning. It cannot be an error,
    since `![x](y)` may be literal text in a bank that predates images.

    Raises:
        BankError: As for `require_imported_images`.
    """
    require_imported_images(bank)
    remedy = "name a file in the bank's directory"
    log_notices(
        [
            Fault(f"the image {name!r:.200} is missing; {remedy}", text.item_id, location=bank.name)
            for name, text in bank.find_image_names().items()
            if name not in bank.images
        ],
        "diagnose check",
    )


def attach_images(bank: Bank, read_file: Callable[[str, int], bytes | None], location: str) -> Bank:
    """Add to a bank the images that its texts name, unless it already holds them.

    A name with no file, which includes every URL, is skipped: scoring needs no images.

    Args:
        bank: The bank.
        read_file: Takes an image's name and a maximum byte count. It returns the file's content,
            or None if there is no such file.
        location: The bank's file, for messages.

    Returns:
        The bank with its images.

    Raises:
        BankError: If `read_file` raises it, or a file is not a valid image or exceeds a limit.
    """
    images = dict(bank.images)
    total_bytes = 0
    faults = []
    for name, text in bank.find_image_names().items():
        if name in images or "://" in name:
            continue
        try:
            if (content := read_file(name, MAX_IMAGE_BYTES + 1)) is not None:
                images[name] = Image(content)
                total_bytes += len(content)
        except BankError as error:
            faults.append(Fault(f"{name!r:.200}: {error}", text.item_id, location=location))
        if total_bytes > MAX_TOTAL_IMAGE_BYTES:
            break  # `Bank` raises the error.
    if faults:
        raise BankError(*faults)
    return bank if len(images) == len(bank.images) else evolve(bank, images=images)


def read_image_file(directory: Path, name: str, max_bytes: int) -> bytes | None:
    """Read the file `name`, or return None unless it is a regular file inside `directory`."""
    path = None if "\0" in name else resolve_contained_path(directory, name)
    if path is None or not path.is_file():
        return None
    try:
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise BankError(f"cannot read the image ({error.strerror})") from None

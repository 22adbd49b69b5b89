"""The JSON API's routes for banks."""

import contextlib
import hmac
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Path, Request, Response
from pydantic import BaseModel, Field

from diagnose.formats.banks.loader import SUFFIXES_BY_MEDIA_TYPE
from diagnose.service import schemas
from diagnose.service.bank_uploads import MAX_UPLOAD_BYTES, BankFile, check_version, store_upload
from diagnose.service.dependencies import HostDependency, ServiceDependency
from diagnose.service.errors import NotFoundError
from diagnose.service.routes.api import describe_download, describe_errors
from diagnose.service.schemas import MAX_NAME_LENGTH, SINGLE_LINE_PATTERN
from diagnose.service.session_views import IMAGE_PATH
from diagnose.service.storage.records import convert_timestamp

_PathSegment = Annotated[str, Path(max_length=MAX_NAME_LENGTH, pattern=SINGLE_LINE_PATTERN)]

_UPLOAD_CONTENT = {
    media_type: {"schema": {"type": "string", "format": "binary"}}
    for media_type in SUFFIXES_BY_MEDIA_TYPE
}

_IMAGE_HEADERS = {
    "Cache-Control": "private, max-age=31536000, immutable",
    "Content-Security-Policy": "sandbox",
}

router = APIRouter(responses=describe_errors(401, 422, 503))


class UploadResponse(BaseModel):
    """A bank that is now served."""

    name: str
    version: str
    notices: list[str] = Field(description="What reading the file changed or left out.")
    check: dict[str, Any] = Field(
        description="As from `diagnose check --json`, with `warnings` as text; or only `summary`, "
        "if the check could not be completed."
    )


@router.get("/banks", operation_id="list_banks")
def list_banks(
    service: ServiceDependency, owner_id: HostDependency
) -> list[schemas.BankVersionResponse]:
    """Return every stored version of the server's banks and of this key's, oldest first."""
    served_versions = service.list_served_versions(owner_id)
    return [
        schemas.BankVersionResponse(
            name=record.name,
            version=record.version,
            stored=convert_timestamp(record.stored_at),
            served=served_versions.get(record.name) == record.version,
        )
        for record in service.banks.list_versions(owner_id)
    ]


@router.get(
    "/banks/{version}",
    operation_id="get_bank",
    response_class=Response,
    responses=describe_download("application/toml"),
)
def get_bank(
    service: ServiceDependency,
    owner_id: HostDependency,
    version: _PathSegment,
) -> Response:
    """Return a stored version as a bank file, including its keys."""
    service.banks.require_version(owner_id, version)
    return Response(service.banks.get_toml(version), media_type="application/toml")


@router.get(
    IMAGE_PATH,
    operation_id="get_image",
    response_class=Response,
    responses=describe_download("image/*"),
)
def get_image(service: ServiceDependency, version: _PathSegment, digest: _PathSegment) -> Response:
    """Return an image by a path from an item's `images`. No credential is required.

    The path contains a digest of the image, so only a recipient of the item knows it.
    """
    with contextlib.suppress(NotFoundError):
        for image in service.banks.get_bank(version).images.values():
            if hmac.compare_digest(image.digest.encode(), digest.encode()):
                return Response(image.content, headers=_IMAGE_HEADERS, media_type=image.media_type)
    raise NotFoundError("There is no such image; use a path from an item's images")


@router.put(
    "/banks/{name}",
    operation_id="upload_bank",
    responses=describe_errors(404, 409, 413),
    max_body_size=MAX_UPLOAD_BYTES,
    openapi_extra={"requestBody": {"required": True, "content": _UPLOAD_CONTENT}},
)
async def upload_bank(
    request: Request, service: ServiceDependency, owner_id: HostDependency, name: _PathSegment
) -> UploadResponse:
    """Serve the body, a bank file of up to 10 MB, to this key as `name`.

    New sessions start on it at once. Existing sessions keep the version that they began on.
    """
    file = BankFile(await request.body(), "upload", request.headers.get("content-type", ""))
    version, notices = await store_upload(service, owner_id, name, file)
    check = await check_version(service, version)
    return UploadResponse(name=name, version=version, notices=notices, check=check.data)


@router.delete(
    "/banks/{name}",
    operation_id="withdraw_bank",
    status_code=HTTPStatus.NO_CONTENT,
    responses=describe_errors(404),
)
def withdraw_bank(service: ServiceDependency, owner_id: HostDependency, name: _PathSegment) -> None:
    """Stop serving a bank that this key uploaded. Versions without sessions are deleted."""
    service.banks.withdraw_bank(owner_id, name)

"""The administrator's page that lists the platforms' courses, and opens or erases one."""

from typing import Annotated

from fastapi import Depends, Form, Request, Response

from diagnose.service import web
from diagnose.service.dependencies import require_administrator_login
from diagnose.service.lti import courses
from diagnose.service.lti.tool import ToolDependency
from diagnose.service.storage.lti_records import COURSE_OWNER_PREFIX
from diagnose.service.storage.records import SessionFilter

router = web.create_page_router("/teacher/courses", [Depends(require_administrator_login)])

# The pattern excludes the owner ids of keys.
type _CourseField = Annotated[
    str, Form(alias="course", pattern=rf"^{COURSE_OWNER_PREFIX}[0-9a-f]+:[0-9a-f]+$")
]


@router.get("")
def show_courses(tool: ToolDependency) -> Response:
    """Render each course that has data, including those of removed platforms."""
    return web.render_page("lti/courses.html", courses=courses.summarize_courses(tool))


@router.post("/sign-in")
def open_course(request: Request, tool: ToolDependency, owner_id: _CourseField) -> Response:
    """Replace the administrator's login cookie with the course's."""
    return web.redirect_with_login(request, tool.service.authenticator.create_login(owner_id))


@router.post("/delete")
def delete_course(tool: ToolDependency, owner_id: _CourseField) -> Response:
    """Permanently delete a course's classes, sessions and uploaded banks."""
    service = tool.service
    for class_record, _ in service.classes.list_classes(owner_id):
        service.delete_class(class_record)
    service.sessions.delete_sessions(SessionFilter(owner_id=owner_id))
    service.banks.withdraw_all_banks(owner_id)
    return web.redirect_to(router.prefix)

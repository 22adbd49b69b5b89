"""The administrator's access to a course's data."""

from diagnose.service.storage.tables import metadata
from tests.service.teacher_client import find_all, sign_in
from tests.service.tenant import Tenant


def test_administrator_opens_and_erases_course_of_removed_platform(host_client):
    course, other_course = Tenant(host_client), Tenant(host_client)
    other_rows = other_course.fetch_rows()
    administrator = sign_in(host_client)
    administrator.post(f"/teacher/platforms/{course.platform.id}/delete")
    page = administrator.get("/teacher/courses")
    assert set(find_all(r'name="course" value="(.*?)"', page)) == {
        course.owner_id,
        other_course.owner_id,
    }
    assert course.bank in page.text

    form = {"course": course.owner_id}
    assert course.class_id in sign_in(host_client).post("/teacher/courses/sign-in", data=form).text

    assert course.owner_id not in administrator.post("/teacher/courses/delete", data=form).text
    database = host_client.service.database
    stored_text = repr([database.fetch_rows(table.select()) for table in metadata.sorted_tables])
    # A real course has no key. The class's id stays in an instructor's grant until that expires.
    assert {word for word in course.private_words if word in stored_text} == {
        course.key_name,
        course.class_id,
    }
    assert {row for row in other_rows if other_course.class_id in row} <= other_course.fetch_rows()


def test_course_pages_refuse_owner_of_key(start_worker, sqlite_path):
    administrator = sign_in(start_worker(sqlite_path))
    for action in ("sign-in", "delete"):
        form = {"course": "administrator"}
        assert administrator.post(f"/teacher/courses/{action}", data=form).status_code == 422

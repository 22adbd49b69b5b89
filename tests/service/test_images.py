"""Images in the API and in stored versions of a bank."""

from attrs import evolve

import diagnose as dx
from tests.helpers.images import make_raster
from tests.service.harness import build_auth_header, create_session


def build_bank(color):
    options = [dx.Option("a", "![B](b%201.png)", correct=True), dx.Option("b", keys="flip")]
    item = dx.Item("q1", "![A](a.png) ![Missing](c.png)", options)
    hypotheses = [dx.Hypothesis("flip", advice="![Solution](solution.png)")]
    images = dict.fromkeys(["a.png", "b 1.png", "solution.png"], dx.Image(make_raster(color)))
    return dx.Bank([item], hypotheses, name="shapes", images=images)


def download_images(client, state):
    """Return the content of each image of the pending item, requested without a credential."""
    responses = {
        name: client.get(path, headers={"Authorization": ""})
        for name, path in state["item"]["images"].items()
    }
    for response in responses.values():
        assert response.headers["content-type"] == "image/png"
        assert response.headers["cache-control"] == "private, max-age=31536000, immutable"
    return {name: response.content for name, response in responses.items()}


def get_expected_images(color):
    return dict.fromkeys(["a.png", "b 1.png"], make_raster(color))


def test_session_keeps_images_of_its_bank_version(start_worker, database_url):
    old_state = create_session(start_worker(database_url, build_bank("red")), "shapes")
    client = start_worker(database_url, build_bank("blue"))
    new_state = create_session(client, "shapes")
    assert new_state["version"] != old_state["version"]
    assert download_images(client, new_state) == get_expected_images("blue")
    headers = build_auth_header(old_state["token"])
    student_state = client.get(f"/sessions/{old_state['id']}", headers=headers).json()
    assert download_images(client, student_state) == get_expected_images("red")


def test_get_image_hides_whether_version_exists(start_worker, sqlite_path):
    client = start_worker(sqlite_path, build_bank("red"))
    version = create_session(client, "shapes")["version"]
    responses = [client.get(f"/banks/{name}/images/a.png") for name in (version, "unknown")]
    assert {response.status_code for response in responses} == {404}
    assert responses[0].text == responses[1].text


def test_typed_item_omits_images_of_listed_answers(start_worker, sqlite_path):
    bank = build_bank("red")
    client = start_worker(
        sqlite_path, evolve(bank, items=[evolve(bank.items[0], answer_type="text")])
    )
    assert list(create_session(client, "shapes")["item"]["images"]) == ["a.png"]

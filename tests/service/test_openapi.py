"""Conformance of the server to its OpenAPI description."""

import subprocess
import sys

from tests.service.harness import HOST_KEY, create_session

SCHEMATHESIS_CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)

# Generated ids would always get 404, so about half of the requests receive existing ones.
HOOKS_TEMPLATE = """
import schemathesis

@schemathesis.hook
def map_case(context, case):
    body = case.body if isinstance(case.body, dict) else {{}}
    existing_values = {{"bank": "fractions", "item": "q5", "version": "{version}"}}
    if case.method != "DELETE":
        existing_values["id"] = "{id}"
    variant = len(repr([case.body, case.query, case.path_parameters])) % 4
    if variant == 1:
        for name in ("topic", "policy", "prior"):  # Generated values are almost never valid.
            body.pop(name, None)
    if variant % 2:
        for parameters in (body, case.query or {{}}, case.path_parameters or {{}}):
            for name in parameters.keys() & existing_values.keys():
                parameters[name] = existing_values[name]
    return case
"""


def test_openapi_conformance_under_fuzzing(start_server, strictest_database_url, tmp_path):
    server = start_server("--db", strictest_database_url)
    host_client = server.create_client()
    (tmp_path / "hooks.py").write_text(HOOKS_TEMPLATE.format(**create_session(host_client)))
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.base_url}/openapi.json"]
    options = [
        f"--checks={SCHEMATHESIS_CHECKS}",
        "--max-examples=20",
        "--seed=1",
        "--phases=examples,coverage,fuzzing",
        f"--header=Authorization: Bearer {HOST_KEY}",
    ]
    process = subprocess.run(
        [*command, *options],
        cwd=tmp_path,
        env=server.environment | {"SCHEMATHESIS_HOOKS": "hooks", "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    paths = host_client.get("/openapi.json").json()["paths"]
    assert f"Tested: {sum(map(len, paths.values()))}" in process.stdout
    assert "Traceback" not in server.read_stderr()
    assert len(host_client.get("/sessions").json()["sessions"]) > 1

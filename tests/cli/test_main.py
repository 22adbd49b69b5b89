"""Tests of subcommand dispatch and global options."""

import re
import subprocess
import sys

import pytest

import diagnose as dx
from diagnose.cli import COMMAND_NAMES


def test_main_version_option(run_cli):
    assert run_cli("--version") == (0, f"{dx.__version__}\n", "")


def test_main_help_lists_all_commands(run_cli):
    exit_code, stdout, _ = run_cli("--help")
    assert exit_code == 0
    command_section = stdout.partition("Commands:\n")[2]
    assert tuple(re.findall(r"^  (\w+)", command_section, re.MULTILINE)) == COMMAND_NAMES


@pytest.mark.parametrize("command_name", COMMAND_NAMES)
def test_main_command_help_has_one_example_per_line(run_cli, command_name):
    exit_code, stdout, _ = run_cli(command_name, "--help")
    assert exit_code == 0
    example_lines = stdout.partition("Examples:\n")[2].partition("\n\n")[0].splitlines()
    assert example_lines
    assert all(line.count(f"diagnose {command_name}") == 1 for line in example_lines)


@pytest.mark.parametrize("command_name", COMMAND_NAMES)
def test_main_command_help_has_no_type_placeholder(run_cli, command_name):
    _, stdout, _ = run_cli(command_name, "--help")
    assert "--help" in stdout.partition("Options:\n")[2]
    assert not re.findall(r"<[a-z].*?>", stdout)


def test_main_help_imports_no_engine():
    command = [sys.executable, "-X", "importtime", "-m", "diagnose", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "diagnose.cli.options" in import_log
    assert not re.findall(r" (?:numpy|rich|diagnose\.engine)$", import_log, re.MULTILINE)

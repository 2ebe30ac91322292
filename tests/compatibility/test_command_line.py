import importlib.metadata
import json

import pytest

from tests.compatibility import commands
from tests.compatibility.environment import get_server_variables
from tests.compatibility.snapshots import assert_compatible, read_snapshot

pytestmark = pytest.mark.usefixtures("workspace")
EXPECTED_RESULTS = read_snapshot("commands")


def parse_status(result):
    assert result.status == 0
    return {name: value.strip() for name, _, value in (line.partition(":") for line in result.out.splitlines())}


def test_commands_keep_arguments_options_choices_and_defaults(cli):
    assert_compatible(read_snapshot("syntax"), commands.capture_syntax(cli))


@pytest.mark.parametrize("command", EXPECTED_RESULTS)
def test_command_keeps_output_and_exit_status(cli, command):
    assert_compatible(EXPECTED_RESULTS[command], commands.capture_command(cli, command))


def test_load_ls_and_rm_keep_output_and_exit_status(cli):
    assert_compatible(read_snapshot("lifecycle"), commands.capture_lifecycle(cli))


def test_rules_keep_ids_severities_parameters_and_files(cli):
    assert_compatible(read_snapshot("rules"), commands.capture_rules(cli))


def test_rules_keep_csv_header(cli):
    header = commands.parse_csv(cli("rules", "--format", "csv").out)["header"]
    assert_compatible({commands.SUBSEQUENCE: ["id", "severity", "title"]}, header)


def test_report_option_selects_format_by_suffix(cli, tmp_path):
    options = [f"--report={tmp_path}/report.{suffix}" for suffix in ("txt", "json", "csv", "sarif", "xml", "html")]
    assert cli("audit", "examples/audit/rows.mlir", "--rules", "mlir/use-after-free", *options).status == 1
    reports = {path.suffix: path.read_text(encoding="utf-8") for path in tmp_path.iterdir()}
    assert "examples/audit/rows.mlir:15: error: " in reports[".txt"]
    assert [finding["line"] for finding in json.loads(reports[".json"])] == [15]
    assert commands.parse_csv(reports[".csv"])["row_count"] == 1
    assert json.loads(reports[".sarif"])["version"] == "2.1.0"
    assert commands.parse_junit(reports[".xml"])["tag"] == "testsuites"
    assert "<html" in reports[".html"]


def test_version_option_prints_distribution_version(cli):
    assert cli("--version").out.split() == ["explorer", importlib.metadata.version("explorer-ir")]


def test_server_env_keeps_variable_names(cli):
    assert get_server_variables(cli).keys() >= {"NEO4J_URI", "NEO4J_USERNAME", "NEO4J_PASSWORD", "NEO4J_DATABASE"}


def test_server_status_keeps_fields_and_file_locations(cli, workspace):
    variables = get_server_variables(cli)
    status = parse_status(cli("server", "status"))
    directory = workspace / "home" / "server"
    assert status.keys() >= {"version", "browser", "pid", "up for", "memory", "downloads"}
    assert (status["state"], status["address"]) == ("running", variables["NEO4J_URI"])
    assert status["data"].startswith(str(directory / "data"))
    assert status["log"] == str(directory / "logs" / "server.log")
    assert (directory / "password").read_text().strip() == variables["NEO4J_PASSWORD"]
    assert (directory / "conf" / "neo4j.conf").is_file()


def test_home_and_cache_variables_select_directories(cli, monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("EXPLORER_HOME", str(tmp_path / "home"))
        patch.setenv("EXPLORER_CACHE", str(tmp_path / "cache"))
        status = parse_status(cli("server", "status"))
    assert (status["state"], status["downloads"]) == ("stopped", str(tmp_path / "cache"))
    assert status["data"].startswith(str(tmp_path / "home"))


@pytest.mark.parametrize("variable", ["EXPLORER_IDLE_MINUTES", "EXPLORER_HEAP_GB"])
def test_numeric_variable_rejects_text(cli, monkeypatch, tmp_path, variable):
    with monkeypatch.context() as patch:
        patch.setenv("EXPLORER_HOME", str(tmp_path))
        patch.setenv(variable, "text")
        result = cli("server", "start")
        cli("server", "stop")
    assert (result.status, variable in result.err) == (3, True)


def test_team_server_variables_select_server_and_user(cli, monkeypatch, tmp_path):
    variables = get_server_variables(cli)
    variables["EXPLORER_NEO4J_URI"] = variables.pop("NEO4J_URI")
    with monkeypatch.context() as patch:
        for name, value in (variables | {"EXPLORER_USER": "alice", "EXPLORER_HOME": str(tmp_path)}).items():
            patch.setenv(name, value)
        assert cli("load", "-", "--name", "shared", stdin=b'"x.op"() : () -> ()\n').status == 0
        patch.setenv("EXPLORER_USER", "bob")
        assert "shared@alice" in [row["name"] for row in cli("ls", "--format", "json").json]
        assert cli("rm", "shared@alice").status == 2
        patch.setenv("EXPLORER_USER", "alice")
        assert cli("rm", "shared").status == 0


def test_dialects_variable_adds_op_semantics(cli, monkeypatch):
    query = "MATCH (o:Op {name: 'npu.alloc'}) RETURN DISTINCT o.effects AS effects"
    with monkeypatch.context() as patch:
        patch.setenv("EXPLORER_DIALECTS", "examples/dialects")
        result = cli("query", "--in", "examples/dialects/npu.mlir", query, "--format", "json")
    assert result.json == [{"effects": ["allocate"]}]

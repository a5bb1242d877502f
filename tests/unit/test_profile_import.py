"""`profile import` and the dashboard's queries, on a real mongod."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml
from pymongo.errors import OperationFailure

from batchyard import BatchyardError, InputError
from batchyard.accelerators.profiles import mongo
from batchyard.accelerators.profiles.importing import Import
from batchyard.accelerators.profiles.workload import open_workload
from support.commands import batchyard, run
from support.mongo import MANIFESTS, running_mongod
from support.profiles import COPY, DISPATCHES, GEMM, long, sample, wide

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_mongod(tmp_path_factory.mktemp("mongod")) as server:
        yield server


@pytest.fixture
def client(server):
    with server.client("importer") as client:
        yield client


def load(client, folder, team, *, name=None, replace=False):
    return Import(open_workload(folder), team=team, name=name).into(client, replace=replace)


def sizes(database):
    return {name: database[name].count_documents({}) for name in database.list_collection_names()}


def test_twice_gives_each_row_once_under_omniperfs_names(server, client, tmp_path):
    command = ["profile", "import", wide(tmp_path), "--server", server.address, "--team", "a-1"]
    password = server.passwords["importer"]
    for verb in ("Created", "Replaced"):
        outcome = batchyard(*command, "--user", "importer", env={mongo.PASSWORD_VARIABLE: password})
        assert (
            outcome.ok().out == f"{verb} omniperf_a-1_solver_MI300X_A1: 4 rows in 2 collections.\n"
        )
        assert password not in outcome.err
    database = client["omniperf_a-1_solver_MI300X_A1"]
    assert sizes(database) == {"pmc_perf": 3, "sysinfo": 1}
    row = database.pmc_perf.find_one({"index": 1})
    assert (row["Kernel_Name"], row["TCC_EA0_RDREQ_sum"]) == (COPY, 16_000)
    assert row["End_Timestamp"] - row["Start_Timestamp"] == 1000
    listed = client.workload_names.names.find({"name": database.name}, {"_id": 0})
    assert list(listed) == [{"name": database.name}]


def test_amds_own_recording(client):
    for _ in range(2):
        load(client, sample("vcopy"), "amd")
    found = sizes(client["omniperf_amd_path_MI200"])
    assert (len(found), found["pmc_perf"], found["roofline"], found["sysinfo"]) == (10, 3, 4, 1)


def test_another_run_of_the_same_name_replaces_the_first_only_when_told(client, tmp_path):
    with ThreadPoolExecutor() as threads:
        first, _ = threads.map(load, [client] * 2, [long(tmp_path / "first")] * 2, "bb")
    database = client[first["database"]]
    assert sizes(database) == first["collections"]
    with pytest.raises(InputError, match="holds another run"):
        load(client, wide(tmp_path / "second"), "b")
    (wide(tmp_path / "cut") / "timestamps.csv").write_text("a,b\n1,2\n3\n")
    with pytest.raises(InputError, match=r"timestamps\.csv, line 3"):
        load(client, tmp_path / "cut", "b", replace=True)
    assert load(client, tmp_path / "second", "b", name="v2.0")["database"].endswith(
        "v2_0_MI300X_A1"
    )
    assert sizes(database) == first["collections"]
    for rows in (3, 1):
        load(client, wide(tmp_path / "second", DISPATCHES[:rows]), "b", replace=True)
        assert sizes(database) == {"pmc_perf": rows, "sysinfo": 1}


def test_the_dashboards_queries_give_what_was_imported(server, client, tmp_path):
    """As Grafana's plugin would send them, with its user. Grafana itself is not run."""
    name = load(client, long(tmp_path / "shown"), "shown")["database"]
    other = load(client, wide(tmp_path / "other", [("other", 5, {})]), "other")["database"]
    [source] = yaml.safe_load((MANIFESTS / "grafana-datasource.yaml").read_text())["datasources"]
    settings, dashboard = source["jsonData"], json.loads((MANIFESTS / "dashboard.json").read_text())
    with server.client(settings["username"], authSource=settings["authDb"]) as grafana:
        database = grafana[settings["database"]]

        def ask(owner, query):
            assert owner["datasource"] == {"type": source["type"], "uid": source["uid"]}
            pipeline = json.loads(query["queryText"].replace("${workload}", name))
            return list(database[query["collection"]].aggregate(pipeline))

        [choice] = dashboard["templating"]["list"]
        assert {name, other} <= {row["value"] for row in ask(choice, choice["query"])}
        panels = {it["title"]: ask(it, *it["targets"]) for it in dashboard["panels"]}
        with pytest.raises(OperationFailure, match="not authorized"):
            database.summaries.delete_many({})
    rows = {title: [list(row.values()) for row in found] for title, found in panels.items()}
    assert rows == {
        "Run": [["MI300X_A1", "./solver", 5000, 12_800, 2048, []]],
        "Share of the time": [[GEMM, 80], [COPY, 20]],
        "Percent of peak": [[GEMM, 40, pytest.approx(5600 / 2048)], [COPY, 0, 50]],
        "Kernels": [
            [GEMM, 2, 2000, 53_120, 75, 44.8, 11.2, pytest.approx(53_120 / 56), "compute"],
            [COPY, 1, 1000, 0, 0, 1024, 0, 0, "memory"],
        ],
    }


def test_refusals_name_the_cause_and_never_the_password(server, tmp_path):
    job = Import(open_workload(wide(tmp_path)), team="c")
    for address, user, problem in [
        (server.address, "importer", "does not know the user importer"),
        (server.address, None, "does not let an unnamed user import"),
        (f"mongodb://importer:hunter2@{server.address}", None, "has a user or a password in it"),
        (f"mongodb://{server.address}/?tsl=true", None, "Unknown option"),
    ]:
        signing_in = mongo.signed_in(address, user, user and "hunter2")
        with pytest.raises(InputError, match=problem) as refusal, signing_in as client:
            job.into(client)
        assert "hunter2" not in refusal.value.report()
    # The server has no TLS, so it never answers this.
    silent = f"mongodb://{server.address}/?tls=true&serverSelectionTimeoutMS=100"
    with (
        pytest.raises(BatchyardError, match="does not answer"),
        mongo.signed_in(silent, None, None) as client,
    ):
        job.into(client)
    for team, name, problem in [("x" * 14, None, "cannot be the team"), ("c", "x" * 50, "over 63")]:
        with pytest.raises(InputError, match=problem):
            Import(open_workload(tmp_path), team=team, name=name)


def test_the_missing_extra_is_named(server, tmp_path):
    script = (
        "import sys; sys.modules['pymongo'] = None; from batchyard.cli.main import main; main()"
    )
    words = ["profile", "import", tmp_path, "--server", server.address, "--team", "a"]
    run(sys.executable, "-c", script, *words).refused("needs pymongo", "the mongodb extra")

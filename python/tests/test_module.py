"""The module gives what the command gives."""

import gzip
import io
import multiprocessing
import pickle
import signal
import subprocess
import sys
import threading
from datetime import date, timedelta

import pandas
import pytest

import spillcast
from helpers import LOG, PROJECT, QUICK, SCENARIO, SCRIPTS, command, plain, run

MEMORY = "spark.executor.memory"
RUNS = [PROJECT / f"tests/data/history/tpcds-q65-{run}.zstd" for run in ("small", "medium")]


@pytest.fixture(scope="module")
def job():
    return spillcast.load(LOG)


def test_the_installed_wheel_is_what_is_tested():
    assert "site-packages" in spillcast.__file__
    assert run("--version", program=SCRIPTS / "simulate").stdout.split() == ["simulate", spillcast.__version__]
    assert run("nowhere.toml", program=SCRIPTS / "simulate").returncode == 2


def test_every_answer_is_the_commands(job):
    assert spillcast.inspect(LOG).to_dict() == command("inspect", LOG)
    assert job.simulate().to_dict() == command(LOG)
    for seed in (0, 1, 0):
        what_if = job.simulate({MEMORY: "1500m", "spark.sql.adaptive.enabled": False}, scale=2, seed=seed)
        flags = ["-c", f"{MEMORY}=1500m", "-c", "spark.sql.adaptive.enabled=false", "--scale", 2, "--seed", seed]
        assert what_if.to_dict() == command(LOG, *flags)
    sweep = job.sweep({MEMORY: "1g..2g:512m", "scale": [1, 2]})
    assert sweep.to_dict() == command("sweep", LOG, "--no-files", f"--vary={MEMORY}=1g..2g:512m", "--vary=scale=1,2")
    advice = job.tune(goal="no-spill", keep=[MEMORY], deadline=timedelta(minutes=1), threads=1)
    assert advice.to_dict() == command("tune", LOG, "--goal=no-spill", f"--keep={MEMORY}", "--deadline=1min")
    salted = spillcast.load(SCENARIO).simulate(scale={"orders": 0.1}, set={"data.orders.skew.salt": 64})
    assert salted.to_dict() == command(SCENARIO, "--scale=orders=0.1", "--set=data.orders.skew.salt=64")


def test_the_price_options_reach_python(job):
    priced = job.tune(vary=QUICK, core_price=1, gib_price=0.5).to_dict()
    assert priced == command("tune", LOG, "--vary=spark.executor.cores=2", "--core-price=1", "--gib-price=0.5")
    by_memory = job.sweep(QUICK, cost="memory").to_dict()
    assert by_memory == command("sweep", LOG, "--no-files", "--vary=spark.executor.cores=2", "--cost=memory")
    assert priced != job.tune(vary=QUICK).to_dict() and by_memory != job.sweep(QUICK).to_dict()


def test_keys_are_attributes_at_every_depth(job):
    result = job.simulate([(MEMORY, "1500m")])
    assert result.memory_bytes_spilled == result["memory_bytes_spilled"] == pytest.approx(240 << 20, rel=0.1)
    assert result.range.memory_bytes_spilled.max >= result.stages[-1].memory_bytes_spilled > 0
    assert job.sweep(QUICK).axes[0].values == ["2"]
    assert pickle.loads(pickle.dumps(result.stages)) == result.to_dict()["stages"]
    assert repr(result).strip() == run(LOG, "-c", f"{MEMORY}=1500m").stdout.rpartition("Wrote")[0].strip()
    with pytest.raises(AttributeError, match=r"it has .*memory_bytes_spilled"):
        _ = result.spill


def test_frames_and_charts_are_the_commands_files(job, tmp_path):
    assert run(LOG, "--scale", 2, "-o", tmp_path).returncode == 0
    result = job.simulate(scale=2)
    for table in ("stages", "tasks", "timeline"):
        written = pandas.read_csv(tmp_path / f"{table}.csv")
        pandas.testing.assert_frame_equal(result.to_pandas(table), written)
    assert result.to_pandas().memory_bytes_spilled.sum() == result.memory_bytes_spilled
    assert {name: chart.svg for name, chart in result.charts.items()} == {
        file.stem: file.read_text() for file in tmp_path.glob("*.svg")
    }
    sweep = job.sweep({MEMORY: ["700m", "3g"], "spark.executor.cores": range(1, 3)})
    assert list(sweep.to_pandas().memory_bytes_spilled) == [point.memory_bytes_spilled for point in sweep.points]
    assert sweep._repr_html_().count("data:image/png") == 1
    with pytest.raises(spillcast.InputError, match="tasks"):
        result.to_pandas("taks")


def test_a_report_shows_inline_and_spares_other_files(tmp_path):
    scenario = 'name = "<script>x"\ndata.t = { size = "1g" }\nstage = [{ scan = "t" }]'
    job = spillcast.load(io.StringIO(scenario))
    report = job.report(vary=QUICK)
    assert report._repr_html_().count("<") == 2 and "<script>x" not in report.html + job.simulate()._repr_html_()
    report.save(tmp_path / "plan.html")
    assert (tmp_path / "plan.html").read_text() == report.html
    (tmp_path / "README.md").write_text("# Mine")
    with pytest.raises(spillcast.InputError, match="did not write it"):
        report.save(tmp_path / "README.md")


def test_any_open_file_is_read(job, tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress(plain().encode()))
    with LOG.open("rb") as packed, gzip.open(tmp_path / "log.gz", "rt") as text:
        for file in (packed, text, io.BytesIO(LOG.read_bytes()), io.StringIO(plain())):
            assert spillcast.load(file).simulate().to_dict() == job.simulate().to_dict()


@pytest.mark.parametrize("fault", [EOFError, ConnectionResetError])
def test_a_file_that_breaks_is_no_shorter_log(fault):
    class Breaks(io.BytesIO):
        name = "https://host/log?sig=hunter2"

        def read(self, size=-1):
            if chunk := super().read(size):
                return chunk
            raise fault

    with pytest.raises(spillcast.TransferError) as raised:
        spillcast.load(Breaks(plain().encode()[:100_000]))
    assert isinstance(raised.value.__cause__, fault) and "hunter2" not in str(raised.value)


def test_a_folder_or_a_list_of_different_jobs_is_a_fleet(tmp_path):
    (tmp_path / "a").write_bytes(LOG.read_bytes())
    (tmp_path / "b").write_bytes(RUNS[0].read_bytes())
    expected = command("tune", tmp_path, "--vary=spark.executor.cores=2")
    with (tmp_path / "a").open("rb") as a:
        listed = spillcast.load([a, tmp_path / "b"])
    for fleet in (spillcast.load(tmp_path), listed):
        advice = fleet.tune(vary=QUICK)
        assert advice.to_dict() == expected and len(advice.jobs) == len(advice.to_pandas("runs")) == 2
    assert spillcast.load(RUNS, fleet=True).tune(vary=QUICK).jobs[0].holds_on == 2


def test_a_list_is_the_history_of_one_job():
    job = spillcast.load(RUNS)
    assert job.simulate(scale=2).to_dict() == command(*RUNS, "--scale=2")
    assert job.tune(vary=QUICK).to_dict() == command("tune", *RUNS, "--vary=spark.executor.cores=2")
    assert job.history().to_dict() == command("history", *RUNS)
    assert job.history().track_record.predicted == 1 and list(job.history().to_pandas().right.isna()) == [True, False]
    next_run = job.next_run("500m", cost="memory")
    assert next_run.to_dict() == command("next", *RUNS, "--input-size=500m", "--cost=memory")
    assert MEMORY in next_run.conf and next_run.summary.split()[0] in repr(next_run)
    with pytest.raises(spillcast.InputError, match="2027-06-30"):
        job.next_run(on=date(2027, 6, 30))
    with pytest.warns(spillcast.SpillcastWarning, match="another job"):
        assert spillcast.load([*RUNS, LOG]).simulate().to_dict() == job.simulate().to_dict()


def test_a_history_is_saved_and_updated(tmp_path):
    for log in RUNS:
        spillcast.load(log).save(tmp_path / "job.toml", update=True)
    assert spillcast.load(tmp_path / "job.toml").history().to_dict() == command("history", *RUNS)
    with pytest.raises(spillcast.InputError, match="exists already"):
        spillcast.load(RUNS).save(tmp_path / "job.toml")


def test_faults_are_clear_exceptions(job):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        spillcast.load("nowhere")
    with pytest.raises(TypeError, match="not bytes"):
        spillcast.load(b"{}")
    for ask, words in [
        (lambda: spillcast.load("hdfs:///logs/app-1"), "hdfs dfs -get"),
        (lambda: spillcast.load([]), "no logs"),
        (lambda: job.simulate({"spark.executor.memroy": "4g"}), f"did you mean `{MEMORY}`"),
        (lambda: job.simulate(scale=-1), "not a scale"),
        (lambda: job.tune(goal="speed"), "no-spill"),
        (lambda: job.tune(max_contianer="4g"), "max_container"),
        (lambda: job.sweep(QUICK, out="folder"), "`out`"),
    ]:
        with pytest.raises(spillcast.InputError, match=words):
            ask()
    with pytest.raises(spillcast.GateError, match="spills") as closed:
        job.simulate(fail_on="spill")
    assert closed.value.result.memory_bytes_spilled > 0
    with pytest.warns(spillcast.SpillcastWarning, match=r"spark\.foo") as warned:
        job.simulate({"spark.foo": 1})
    assert warned[0].filename == __file__


def test_other_threads_run_meanwhile():
    """The reader waits for another thread, which could never run if the call kept the interpreter."""
    asked, answered = threading.Event(), threading.Event()

    class Waits(io.BytesIO):
        def read(self, size=-1):
            asked.set()
            assert answered.wait(60)
            return super().read(size)

    threading.Thread(target=lambda: asked.wait(60) and answered.set()).start()
    assert spillcast.load(Waits(LOG.read_bytes())).name == "skewed-join"


def test_ctrl_c_stops_the_work_and_the_job_can_be_used_again():
    script = f"""
import threading, time, spillcast
job = spillcast.load({str(SCENARIO)!r})
threading.Timer(0.5, lambda: print("busy", flush=True)).start()
try:
    job.sweep({{"spark.executor.instances": "1..100000:1"}}, replicas=1000)
except KeyboardInterrupt:
    used = -1.0
    while time.process_time() - used > 0.01:  # Until no thread works any more.
        used = time.process_time()
        time.sleep(1)
    print(job.simulate(scale=0.01).outcome)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=120)[0] == "succeeded\n"
        finally:
            process.kill()


def spill_of_log():
    return spillcast.load(LOG).simulate().memory_bytes_spilled


def test_a_forked_process_can_use_it():
    before = spill_of_log()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(spill_of_log).get(timeout=120) == before

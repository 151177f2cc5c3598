//! `simulate report`, as files. `browser.rs` opens the page.

use std::fs;

use crate::common::{Sandbox, project_file};

/// Two sorts that spill, under names that would do harm as markup.
pub const HOSTILE: &str = r#"
    name = "<script>alert(1)</script>"
    notes = ["</li><script>alert(3)</script> @everyone \u001b[2J"]

    [spark]
    spark.executor.instances = 1
    spark.executor.cores = 4
    spark.executor.memory = "2g"
    spark.sql.shuffle.partitions = 8
    spark.sql.adaptive.enabled = false
    spark.hadoop.fs.s3a.secret.key = "hunter1"

    [data]
    large = { size = "8g", splits = 4 }
    small = { size = "1200m", splits = 4, partitions = 4 }

    [[job]]
    stage = [{ name = "<img src=x onerror=alert(2)>", read = "large", operators = ["sort"] }]
    [[job]]
    stage = [{ name = "a|[b](http://c)", read = "small", operators = ["sort"] }]
"#;
/// Keeps the tuner's search short.
const FEW: [&str; 2] = ["--vary", "spark.executor.memory=1g,2g,4g,8g"];

/// The file that `simulate report` says it wrote.
fn report(sandbox: &Sandbox, args: &[&str]) -> String {
    let answer = sandbox.json(&[&["report"], args].concat());
    fs::read_to_string(sandbox.path(answer["path"].as_str().unwrap())).unwrap()
}

fn headings(page: &str) -> Vec<&str> {
    page.split("<h2>").skip(1).map(|rest| rest.split_once("</h2>").unwrap().0).collect()
}

#[test]
fn a_log_gives_one_page_in_the_readers_order_and_the_same_on_any_number_of_threads() {
    let (sandbox, log) = (Sandbox::new(), project_file("tests/data/eventlog/skewed-join.zstd"));
    let page = report(&sandbox, &[&log, "-o", "one.html", "--goal", "no-spill"]);
    let order = [
        "Summary",
        "The advice in detail",
        "Spills and failures",
        "Where the memory goes",
        "Memory over time",
        "Other heap sizes",
        "As the data grows",
        "The memory fractions",
        "How far to trust this",
        "The command that made this",
    ];
    assert_eq!(headings(&page), order);
    let advice = sandbox.json(&["tune", &log, "--goal", "no-spill"]);
    assert!(advice["conf"].as_object().is_some_and(|conf| !conf.is_empty()));
    for (key, value) in advice["conf"].as_object().unwrap() {
        assert!(page.contains(&format!("{key}={}", value.as_str().unwrap())), "{key}");
    }
    let [min, max] = ["min", "max"].map(|end| advice["after"]["range"]["duration_seconds"][end].as_f64().unwrap());
    let (expected, longest) =
        (page.split_once("Nine times in ten, expect ").unwrap().1, spillcast::Time::from_secs(max));
    assert!(min < max && expected.split_once('$').unwrap().0.contains(&longest.to_string()), "{min} {max}");
    for part in ["<td>observed</td>", "<td>replayed</td>", "--goal no-spill</pre>", "the data can grow"] {
        assert!(page.contains(part), "{part}");
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
    assert!(page == report(&sandbox, &[&log, "-o", "two.html", "--goal", "no-spill", "-j", "1"]));
}

/// The cells of the first row that starts with `title`.
fn row<'a>(page: &'a str, title: &str) -> Vec<&'a str> {
    let row = page.split_once(&format!("<td>{title}</td>")).unwrap().1.split_once("</tr>").unwrap().0;
    row.split("</td>").filter_map(|cell| Some(cell.rsplit_once('>')?.1)).collect()
}

#[test]
fn today_is_the_real_run_whatever_else_is_asked() {
    let (sandbox, log) = (Sandbox::new(), project_file("tests/data/eventlog/cache-then-sort.zstd"));
    let spill = |flags: &[&str]| {
        spillcast::Bytes(sandbox.json(&[&[&*log], flags].concat())["memory_bytes_spilled"].as_u64().unwrap())
            .to_string()
    };
    let asked = ["--conf=spark.executor.memory=600m", "--conf=spark.memory.storageFraction=0.4", "--scale=1.75"];
    let page = report(&sandbox, &[&[&log, "--goal=no-spill", "--vary=spark.executor.memory=4g"], &asked[..]].concat());
    assert_eq!(row(&page, "spill (memory)")[..3], [spill(&[]), spill(&asked), "0 B".to_owned()]);
    for mark in ["today: 700m", "what-if: 600m", "advised: 4g", "today: 1<", "what-if: 1.75<"] {
        assert!(page.contains(mark), "{mark}");
    }
    // What is copied must give the advised run when it is set on today's job.
    assert!(page.contains("<pre>--conf spark.executor.memory=4g \\\n--conf spark.memory.storageFraction=0.4</pre>"));
    assert!(page.contains(&format!("and spills {}. In the what-if:", spill(&[]))) && !page.contains("Today: "));
}

#[test]
fn a_container_has_one_size_and_a_cost_one_unit() {
    let sandbox = Sandbox::new();
    let page = report(sandbox.write("job.toml", HOSTILE), &["job.toml", "--cost=memory", FEW[0], FEW[1]]);
    // Spark asks for 2.38 GiB, which YARN rounds up.
    assert_eq!([row(&page, "containers")[0], row(&page, "Container")[0]], ["1 x 4-core, 3 GiB", "3 GiB"]);
    assert!(!page.contains("2.38 GiB") && !page.contains("GiB-seconds") && page.contains("Cost (GiB-hours)"));
}

#[test]
fn no_secret_reaches_a_report_however_it_was_passed() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", HOSTILE).write("site.conf", "spark.authenticate.secret hunter2\n");
    let secrets = [
        "--properties-file=site.conf",
        "-cspark.ssl.keyPassword=hunter3",
        "--conf=spark.executor.extraJavaOptions=-Dpassword=hunter4 -XX:+UseG1GC",
        "--set=spark.spark.my.token=hunter5",
        "--conf=spark.executor.cores=2",
    ];
    for format in ["html", "markdown"] {
        let text = report(&sandbox, &[&["job.toml", "--format", format], &FEW[..], &secrets].concat());
        assert!(!text.contains("hunter") && !text.contains('\u{1b}'), "{format}");
        assert!(text.contains("spark.executor.cores=2") && text.contains("spark.ssl.keyPassword=(hidden)"), "{format}");
    }
}

#[test]
fn markdown_has_its_charts_beside_it_and_keeps_names_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", HOSTILE);
    let text = report(&sandbox, &["job.toml", "-o", "wiki/my plan.md", FEW[0], FEW[1]]);
    let images: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("![")?.rsplit_once("](")).collect();
    assert!(!images.is_empty(), "{text}");
    assert_eq!(images.len() + 1, fs::read_dir(sandbox.path("wiki")).unwrap().count());
    for (_, file) in images {
        assert!(fs::read(sandbox.path("wiki").join(file.trim_end_matches(')'))).unwrap().starts_with(b"\x89PNG"));
    }
    assert!(["<script", "<img", "[b]", "http://", " @everyone"].iter().all(|markup| !text.contains(markup)), "{text}");
    assert!(text.contains(r"| a\|\[b\](http\://c) |"), "{text}");
}

#[test]
fn a_thousand_stages_take_under_five_megabytes_and_are_all_listed() {
    let stage = |index| format!("[[stage]]\nname = \"stage {index}\"\nscan = \"rows\"\noperators = [\"sort\"]\n");
    let scenario =
        format!("data.rows = {{ size = \"400m\", splits = 1 }}\n{}", (0..1000).map(stage).collect::<String>());
    let sandbox = Sandbox::new();
    let page = report(sandbox.write("job.toml", scenario), &["job.toml", "--replicas", "1", FEW[0], FEW[1]]);
    assert!(page.len() < 5_000_000 && page.contains("<td>stage 999</td>"), "{}", page.len());
}

#[test]
fn a_folder_gives_the_fleet_with_its_capacity_and_names_the_log_that_it_skipped() {
    let log = fs::read(project_file("tests/data/eventlog/skewed-join.zstd")).unwrap();
    let events = String::from_utf8(zstd::decode_all(&log[..]).unwrap()).unwrap();
    let (_, after) = events.split_once("\"Timestamp\":").unwrap();
    // The same run 116 days earlier: the digits before the last ten are shared by all its times.
    let era: u64 = after[..3].parse().unwrap();
    let earlier = events.replace(&format!(":{era}{}", &after[3..6]), &format!(":{}{}", era - 1, &after[3..6]));
    let sandbox = Sandbox::new();
    sandbox.write("logs/now", &events).write("logs/earlier", earlier).write("logs/<b>", events.lines().next().unwrap());
    let page = report(&sandbox, &["logs", FEW[0], FEW[1]]);
    assert_eq!(headings(&page)[..4], ["Summary", "Savings", "Jobs at risk", "Capacity by month"]);
    assert!(page.contains("1 job in 3 event logs") && page.contains("Cost by month"));
    assert!(page.contains("logs/&#60;b&#62;") && !page.contains("<b>"));
    let what_if = report(&sandbox, &["logs", "--scale=2", FEW[0], FEW[1]]);
    assert!(page.contains("<small>today $") && what_if.contains("<small>what-if $") && !what_if.contains("today $"));
    assert!(sandbox.refusal(&["report", "logs", "--fail-on", "spill"]).contains("one job"));
}

#[test]
fn a_name_that_fits_no_format_is_refused_and_the_gate_still_writes_the_report() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", HOSTILE);
    for flags in [&["-o", "plan.pdf"][..], &["-o", "job.toml"], &["-o", "plan.html", "--format", "markdown"]] {
        assert!(sandbox.refusal(&[&["report", "job.toml"], flags].concat()).contains(".html or .md"), "{flags:?}");
    }
    let gated = sandbox.run(&["report", "job.toml", "-o", "plans", "--fail-on", "spill", FEW[0], FEW[1]]);
    assert_eq!(gated.status.code(), Some(3));
    assert!(sandbox.path("plans/report.html").is_file());
}

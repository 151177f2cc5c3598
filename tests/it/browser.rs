//! The report in headless Chromium. Without one on the PATH this is skipped, unless SPILLCAST_REQUIRE_BROWSER is set.

use std::{
    env, fs,
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    process::{Command, Output},
};

use serde_json::{Value, json};

use crate::{common::Sandbox, report::HOSTILE};

const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--enable-logging=stderr",
    "--window-size=1200,900",
    "--virtual-time-budget=10000",
    "--dump-dom",
];

fn chromium(sandbox: &Sandbox, page: &str) -> Option<Output> {
    let mut command = Command::new("chromium");
    command.args(FLAGS).arg(format!("--user-data-dir={}", sandbox.path("profile").display()));
    // Chromium's own sandbox does not start for root.
    let is_root = fs::metadata(sandbox.path(page)).unwrap().uid() == 0;
    command.args(is_root.then_some("--no-sandbox")).arg(sandbox.path(page));
    match command.output() {
        Err(cause) if cause.kind() == ErrorKind::NotFound && env::var_os("SPILLCAST_REQUIRE_BROWSER").is_none() => None,
        output => Some(output.expect("chromium should start")),
    }
}

#[test]
fn the_report_works_in_a_browser_without_errors_or_requests() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", HOSTILE).text(&["report", "job.toml", "-o", "report.html"]);
    let page = fs::read_to_string(sandbox.path("report.html")).unwrap();
    let reader = format!("<script>{}</script></head>", include_str!("browser.js"));
    sandbox.write("driven.html", page.replacen("</head>", &reader, 1));
    let Some(output) = chromium(&sandbox, "driven.html") else {
        return eprintln!("skipped: there is no chromium on the PATH");
    };

    // Errors, and requests that the page's policy blocks, are console lines too.
    let log = String::from_utf8_lossy(&output.stderr);
    let console: Vec<_> = log.lines().filter(|line| line.contains(":CONSOLE")).collect();
    let [line] = console[..] else { panic!("the console should hold only what was seen: {log}") };
    let seen = line.split_once("SEEN ").and_then(|(_, rest)| rest.rsplit_once(" END")).expect(line).0;
    let seen: Value = serde_json::from_str(seen).unwrap();
    assert_eq!(seen["requests"], json!([]));
    assert_eq!(seen["heading"], "Memory report: <script>alert(1)</script>");
    assert_eq!(seen["injected"], 0);

    // As text, the small stage's MiB would come before the large one's GiB.
    let (large, small) = ("<img src=x onerror=alert(2)>", "a|[b](http://c)");
    assert_eq!(seen["sorted"][0].as_array().unwrap()[..2], [large, small]);
    assert_eq!(seen["sorted"][1].as_array().unwrap()[2..], [small, large]);
    assert_eq!(seen["sorted"][2].as_array().unwrap()[2..], ["shuffle large", "shuffle small"]);

    let spill = |flags: &[&str]| {
        let run = sandbox.json(&[&["job.toml"], flags].concat());
        spillcast::Bytes(run["memory_bytes_spilled"].as_u64().unwrap()).to_string()
    };
    let slid = |index: usize| json!([seen["slid"][index]["values"], seen["slid"][index]["spill"]]);
    assert_eq!(slid(0), json!([["2g"], spill(&[])]));
    assert_eq!(slid(1), json!([["8g"], spill(&["-c", "spark.executor.memory=8g"])]));
    let fractions = ["-c", "spark.memory.fraction=0.3", "-c", "spark.memory.storageFraction=0.8"];
    assert_eq!(slid(2), json!([["0.3", "0.8"], spill(&fractions)]));

    assert!(seen["tip"].as_str().is_some_and(|tip| tip.contains("execution") && tip.contains("free")), "{seen}");
    let saved = seen["saved"].as_array().unwrap();
    assert!(saved.len() >= 7 && saved.iter().all(|name| name.as_str().is_some_and(|name| name.ends_with(".svg"))));
}

//! The report as a reader meets it: on a laptop, on a phone and on paper.

use std::{fs, sync::LazyLock};

use serde_json::{Value, json};
use spillcast::Bytes;

use crate::{
    chromium::Chromium,
    common::{Sandbox, number, project_file},
    report::HOSTILE,
};

const LAPTOP: (u32, u32) = (1280, 720);
const PHONE: (u32, u32) = (390, 844);
const MIDDLE: (f64, f64) = (0.5, 0.5);
const RIGHT_ARROW: (&str, u32) = ("ArrowRight", 39);

/// A page, and the JSON of `tune` with the same arguments.
struct Report {
    page: String,
    advice: Value,
}

impl Report {
    fn of(sandbox: &Sandbox, args: &[&str]) -> Self {
        let page = sandbox.text(&[&["report", "-o", "-"], args].concat());
        Self { page, advice: sandbox.json(&[&["tune"], args].concat()) }
    }

    fn open(&self, screen: (u32, u32)) -> Option<Chromium> {
        let sandbox = Sandbox::new();
        Chromium::open(&sandbox.write("report.html", &self.page).path("report.html"), screen)
    }
}

static SKEWED_JOIN: LazyLock<Report> = LazyLock::new(|| {
    let grid = ["--vary=spark.executor.memory=5g,16g", "--vary=spark.sql.shuffle.partitions=400,1600"];
    Report::of(&Sandbox::new(), &[&project_file("scenarios/skewed-join.toml"), grid[0], grid[1], "--replicas=1"])
});

/// Two jobs with logs of their own.
static FLEET: LazyLock<Report> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    for job in ["skewed-join", "cache-then-sort"] {
        sandbox
            .write(&format!("logs/{job}"), fs::read(project_file(&format!("tests/data/eventlog/{job}.zstd"))).unwrap());
    }
    Report::of(&sandbox, &["logs", "--goal=no-spill", "--vary=spark.executor.memory=700m,4g"])
});

/// Forty stages. The last holds least memory and takes longest.
fn many_stages() -> Report {
    let stage = |index| format!("[[stage]]\nname = \"step-{index}-end\"\nscan = \"rows\"\noperators = [\"sort\"]\n");
    let idle = "[[stage]]\nname = \"idle-end\"\ntasks = 1\ntotal_time = \"9h\"\n";
    let stages: String = (1..40).map(stage).collect();
    let scenario = format!(
        "spark.spark.memory.storageFraction = 0.45\ndata.rows = {{ size = \"400m\", splits = 1 }}\n{stages}{idle}"
    );
    Report::of(Sandbox::new().write("job.toml", scenario), &["job.toml", "--vary=spark.executor.memory=1g,2g"])
}

/// The words that can be seen without scrolling.
fn first_screen(tab: &mut Chromium) -> String {
    let seen = "all('#part-1 > :not(h2)').filter((it) => it.getBoundingClientRect().bottom <= innerHeight)";
    let text = tab.eval(&format!("{seen}.map((it) => it.textContent).join(' ')"));
    text.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in: {text}");
    }
}

#[test]
fn the_first_screen_has_the_cause_the_change_the_saving_its_price_and_how_sure_it_is() {
    let [before, after] = ["before", "after"].map(|run| &SKEWED_JOIN.advice[run]);
    let saving = format!("{:.0}%) on each run", 100.0 * (1.0 - number(&after["money"]) / number(&before["money"])));
    let spill = format!("Spill{}", Bytes(after["memory_bytes_spilled"].as_u64().unwrap()));
    for screen in [LAPTOP, PHONE] {
        let Some(mut tab) = SKEWED_JOIN.open(screen) else { return };
        let parts =
            ["to save $", &saving, "one hot key holds 8%", "--conf spark.executor.memory=5g", "Run time", &spill];
        assert_has(&first_screen(&mut tab), &[&parts[..], &["Medium confidence", "no real run checks it"]].concat());

        tab.click("all('#part-1 button')[0]", MIDDLE);
        let copied = tab.eval("navigator.clipboard.readText()");
        let words = shell_words::split(copied.as_str().unwrap()).unwrap();
        let conf = SKEWED_JOIN.advice["conf"].as_object().unwrap().iter();
        let flags = conf.flat_map(|(key, value)| ["--conf".to_owned(), format!("{key}={}", value.as_str().unwrap())]);
        assert_eq!(words, flags.collect::<Vec<_>>());
    }
}

#[test]
fn a_fleet_makes_its_case_in_the_first_screen_and_each_row_names_its_log() {
    for screen in [LAPTOP, PHONE] {
        let Some(mut tab) = FLEET.open(screen) else { return };
        assert_has(
            &first_screen(&mut tab),
            &["Cause", "--conf spark.executor.memory=4g", "Worst slowdown", "How sure"],
        );
        let (rows, paper) = (tab.texts("#part-2 tbody"), tab.printed());
        assert_has(&tab.texts("#part-2 th").join(","), &["failed runs", "slowdown", "new spill"]);
        for (row, job) in rows.iter().zip(FLEET.advice["jobs"].as_array().unwrap()) {
            let names = ["sized_for", "application_id"].map(|key| job[key].as_str().unwrap());
            [row, &paper].into_iter().for_each(|text| assert_has(text, &names));
        }
        assert_eq!(rows.len(), 2);
    }
}

#[test]
fn at_390_pixels_nothing_is_tiny_blank_or_off_the_screen() {
    for report in [&*SKEWED_JOIN, &*FLEET] {
        let Some(mut tab) = report.open(PHONE) else { return };
        tab.eval("all('details').forEach((fold) => (fold.open = true))");
        let shown =
            |selector: &str| format!("all('{selector}').filter((it) => it.checkVisibility() && it.textContent.trim())");
        let drawn = format!("{}.filter((it) => it.getClientRects().length)", shown("svg text"));
        let sizes = tab.eval(&format!(
            "{drawn}.map((it) => parseFloat(getComputedStyle(it).fontSize) * it.ownerSVGElement.getScreenCTM().a)"
        ));
        assert!(
            sizes.as_array().unwrap().len() > 8 && sizes.as_array().unwrap().iter().all(|size| number(size) >= 11.0),
            "{sizes}"
        );
        let is_cut = "(it) => it.getBoundingClientRect().left < 0 || it.getBoundingClientRect().right > 390";
        let cut = tab.eval(&format!(
            "[...{drawn}, ...{}].filter({is_cut}).map((it) => it.textContent)",
            shown("td, p, pre, button")
        ));
        assert_eq!(cut, json!([]));
        assert_eq!(tab.eval("all('.scroll, html').filter((it) => it.scrollWidth > it.clientWidth).length"), 0);
    }
    let Some(mut tab) = SKEWED_JOIN.open(PHONE) else { return };
    let reason = SKEWED_JOIN.advice["changes"][0]["reason"].as_str().unwrap();
    assert_has(&tab.texts("#part-2 td").join("|"), &["spark.executor.memory|16g|5g", reason]);
}

#[test]
fn a_chart_gives_its_figures_on_a_tap_and_by_keyboard_in_the_sliders_words() {
    let Some(mut tab) = SKEWED_JOIN.open(PHONE) else { return };
    tab.tap("all('[data-name=memory] .for-narrow')[0]", (0.6, 0.3));
    assert_has(&tab.texts("#tip").concat(), &["execution", "free"]);

    tab.eval("all('[data-name=growth-curves] .for-narrow')[0].focus()");
    (0..2).for_each(|_| tab.press(RIGHT_ARROW.0, RIGHT_ARROW.1));
    let spills = tab.texts("#part-7 td[data-of=spill]");
    let (today, advised) =
        (format!("today's settings: spill {}", spills[0]), format!("advised settings: spill {}", spills[1]));
    assert_has(&tab.texts("#tip").concat(), &["scale = 1\n", &today, &advised]);
    let of_advice =
        ["before", "after"].map(|run| Bytes(SKEWED_JOIN.advice[run]["memory_bytes_spilled"].as_u64().unwrap()));
    assert_eq!(spills, of_advice.map(|spill| spill.to_string()));
}

#[test]
fn the_heap_slider_has_the_advised_heap_and_its_stops_lie_where_their_values_do() {
    let Some(mut tab) = SKEWED_JOIN.open(LAPTOP) else { return };
    assert_eq!(tab.texts("#part-6 form button"), ["today: 16g", "advised: 5g"]);
    tab.click("all('#part-6 form button')[1]", MIDDLE);
    assert_eq!(tab.texts("#part-6 output"), ["5g"]);
    tab.eval("all('#part-6 input')[0].focus()");
    tab.press(RIGHT_ARROW.0, RIGHT_ARROW.1);
    assert_eq!(tab.texts("#part-6 output"), ["8g"]);
    // The middle of 4g to 48g.
    tab.click("all('#part-6 input')[0]", MIDDLE);
    assert_eq!(tab.texts("#part-6 output"), ["24g"]);
    let label = |heap| {
        format!("all('#part-6 .for-wide text').find((it) => it.textContent.trim() == '{heap}').x.baseVal[0].value")
    };
    let [a, b, c] = ["5g", "16g", "48g"].map(|heap| number(&tab.eval(&label(heap))));
    assert!(((b - a) / (c - a) - 11.0 / 43.0).abs() < 0.01, "{a} {b} {c}");
}

#[test]
fn dark_mode_turns_the_page_and_its_charts() {
    let Some(mut tab) = SKEWED_JOIN.open(LAPTOP) else { return };
    for (scheme, is_dark) in [("dark", true), ("light", false)] {
        tab.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        let mut are_dark = |selector: &str, property: &str| {
            let red = format!("parseInt(getComputedStyle(it).{property}.slice(4))");
            tab.eval(&format!("[...new Set(all('{selector}').map((it) => {red} < 128))]"))
        };
        assert_eq!(
            [are_dark("body", "backgroundColor"), are_dark("svg > rect:first-child", "fill")],
            [json!([is_dark]), json!([is_dark])]
        );
        assert_eq!(
            [are_dark("body", "color"), are_dark("[data-name=memory] text", "fill")],
            [json!([!is_dark]), json!([!is_dark])]
        );
    }
}

#[test]
fn a_shortened_table_sorts_and_prints_all_its_rows_and_closed_folds_print_too() {
    let Some(mut tab) = many_stages().open(LAPTOP) else { return };
    let names = "#part-3 .sortable tbody td:first-child";
    let shown = tab.texts(names);
    assert!(shown.len() == 15 && !shown.contains(&"idle-end".to_owned()), "{shown:?}");
    let paper = tab.printed();
    (1..40).for_each(|index| assert_has(&paper, &[&format!("step-{index}-end 1 ")]));
    assert_has(&paper, &["idle-end 1 ", " h ", "spark.memory.storageFraction 0.45", "the rest; either side borrows"]);

    tab.call("Emulation.setEmulatedMedia", json!({ "media": "" }));
    tab.click("all('#part-3 th button').find((it) => it.textContent == 'time')", MIDDLE);
    assert_eq!((tab.texts(names).len(), tab.texts(names)[0].as_str()), (15, "idle-end"));
    tab.click("all('#part-3 button').find((it) => it.textContent == 'Show all 40 rows')", MIDDLE);
    assert_eq!(tab.texts(names).len(), 40);
}

#[test]
fn hostile_names_stay_text_and_the_page_makes_no_error_or_request() {
    let sandbox = Sandbox::new();
    let Some(mut tab) = Report::of(sandbox.write("job.toml", HOSTILE), &["job.toml"]).open(LAPTOP) else { return };
    assert_eq!(tab.texts("h1"), ["Memory report: <script>alert(1)</script>"]);
    assert_eq!(tab.eval("all('img, main script').length"), 0);

    // As text, the small stage's MiB would come before the large one's GiB.
    let (large, small) = ("<img src=x onerror=alert(2)>", "a|[b](http://c)");
    let mut sorted = || {
        tab.click("all('#part-3 th button').find((it) => it.textContent == 'spill')", MIDDLE);
        tab.texts("#part-3 .sortable td:first-child")
    };
    assert_eq!(sorted()[..2], [large, small]);
    assert_eq!(sorted()[2..], [small, large]);

    tab.click("all('#part-8 input')[0]", (0.01, 0.5));
    tab.click("all('#part-8 input')[1]", (0.99, 0.5));
    assert_eq!(tab.texts("#part-8 output"), ["0.2", "0.9"]);
    let run = sandbox.json(&["job.toml", "-cspark.memory.fraction=0.2", "-cspark.memory.storageFraction=0.9"]);
    assert_eq!(
        tab.texts("#part-8 td[data-of=spill]"),
        [Bytes(run["memory_bytes_spilled"].as_u64().unwrap()).to_string()]
    );

    let saved =
        tab.eval("all('figure a').filter((it) => it.download.endsWith('.svg') && it.href.startsWith('blob:')).length");
    assert_eq!(saved, 7);
    for trouble in ["Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening"] {
        assert_eq!(tab.told(trouble), [] as [&Value; 0]);
    }
    let requests =
        tab.told("Network.requestWillBeSent").into_iter().map(|sent| sent["request"]["url"].as_str().unwrap());
    assert_eq!(requests.filter(|url| !url.starts_with("data:")).count(), 1, "the page itself");
}

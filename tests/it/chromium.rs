//! Headless Chromium, driven through its DevTools protocol on a pipe, so that taps, keys, screens and paper are its own.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::MetadataExt,
    path::Path,
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

const FLAGS: [&str; 8] = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];
/// The protocol is spoken on descriptors 3 and 4.
const START: &str = r#"exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

/// One tab.
pub struct Chromium {
    process: Child,
    replies: BufReader<ChildStdout>,
    session: Option<Value>,
    /// All that it has told unasked.
    events: Vec<Value>,
    _profile: tempfile::TempDir,
}

impl Chromium {
    /// `None` without a Chromium on the PATH, unless SPILLCAST_REQUIRE_BROWSER is set.
    pub fn open(page: &Path, (width, height): (u32, u32)) -> Option<Self> {
        if Command::new("chromium").arg("--version").output().is_err() {
            assert!(env::var_os("SPILLCAST_REQUIRE_BROWSER").is_none(), "there is no chromium on the PATH");
            eprintln!("skipped: there is no chromium on the PATH");
            return None;
        }
        let profile = tempfile::tempdir().unwrap();
        let mut command = Command::new("sh");
        command.args(["-c", START, "sh"]).args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
        // Chromium's own sandbox does not start for root.
        command.args((fs::metadata(page).unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut tab = Self { process, replies, session: None, events: Vec::new(), _profile: profile };
        tab.call(
            "Browser.grantPermissions",
            json!({ "permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"] }),
        );
        let target = tab.call("Target.createTarget", json!({ "url": "about:blank" }))["targetId"].take();
        tab.session =
            Some(tab.call("Target.attachToTarget", json!({ "targetId": target, "flatten": true }))["sessionId"].take());
        for domain in ["Page", "Runtime", "Log", "Network"] {
            tab.call(&format!("{domain}.enable"), json!({}));
        }
        let screen = json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600 });
        tab.call("Emulation.setDeviceMetricsOverride", screen);
        tab.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        tab.events.clear();
        tab.call("Page.navigate", json!({ "url": format!("file://{}", page.display()) }));
        while tab.told("Page.loadEventFired").is_empty() {
            tab.receive();
        }
        Some(tab)
    }

    /// Gives a reply, and keeps an event.
    fn receive(&mut self) -> Option<Value> {
        let mut bytes = Vec::new();
        self.replies.read_until(0, &mut bytes).unwrap();
        let message: Value = serde_json::from_slice(bytes.strip_suffix(&[0]).expect("Chromium has ended")).unwrap();
        if message.get("id").is_some() {
            return Some(message);
        }
        self.events.push(message);
        None
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let mut message = json!({ "id": 1, "method": method, "params": params });
        self.session.iter().for_each(|session| message["sessionId"] = session.clone());
        self.process.stdin.as_ref().unwrap().write_all(format!("{message}\0").as_bytes()).unwrap();
        let mut reply = std::iter::repeat_with(|| self.receive()).flatten().next().unwrap();
        assert!(reply.get("error").is_none(), "{method}: {reply}");
        reply["result"].take()
    }

    /// The events of one kind since the page was asked for.
    pub fn told(&self, method: &str) -> Vec<&Value> {
        self.events.iter().filter(|event| event["method"] == method).map(|event| &event["params"]).collect()
    }

    /// The value of an expression in the page.
    #[track_caller]
    pub fn eval(&mut self, expression: &str) -> Value {
        let asked = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        let mut result = self.call("Runtime.evaluate", asked);
        assert!(result.get("exceptionDetails").is_none(), "{expression}: {result}");
        result["result"]["value"].take()
    }

    /// The text of each element that matches and is on show.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let texts =
            format!("all({}).filter((it) => it.checkVisibility()).map((it) => it.textContent.trim())", json!(selector));
        serde_json::from_value(self.eval(&texts)).unwrap()
    }

    /// Scrolls to the element that an expression gives, and finds the point at these shares of its width and height.
    fn point(&mut self, element: &str, (across, down): (f64, f64)) -> Value {
        self.eval(&format!(
            "{{ const it = {element}; it.scrollIntoView({{ block: 'center' }}); const box = it.getBoundingClientRect();
               ({{ x: box.x + box.width * {across}, y: box.y + box.height * {down} }}) }}"
        ))
    }

    pub fn click(&mut self, element: &str, at: (f64, f64)) {
        let point = self.point(element, at);
        for kind in ["mouseMoved", "mousePressed", "mouseReleased"] {
            let event = json!({ "type": kind, "x": point["x"], "y": point["y"], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn tap(&mut self, element: &str, at: (f64, f64)) {
        self.call("Emulation.setTouchEmulationEnabled", json!({ "enabled": true }));
        let point = self.point(element, at);
        self.eval("window.clicked = new Promise((done) => addEventListener('click', done, { once: true })); 0");
        self.call("Input.dispatchTouchEvent", json!({ "type": "touchStart", "touchPoints": [point] }));
        self.call("Input.dispatchTouchEvent", json!({ "type": "touchEnd", "touchPoints": [] }));
        self.eval("Promise.race([clicked, new Promise((done) => setTimeout(done, 10000))]).then(() => 0)");
    }

    pub fn press(&mut self, key: &str, code: u32) {
        for kind in ["rawKeyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code }));
        }
    }

    /// The words of the page as it is printed, one space apart. Poppler reads them from the PDF. Without it they are
    /// those that the styles for print leave on show.
    pub fn printed(&mut self) -> String {
        let text = if Command::new("pdftotext").arg("-v").output().is_ok() {
            let (pdf, file) = (self.call("Page.printToPDF", json!({})), tempfile::NamedTempFile::new().unwrap());
            fs::write(&file, pdf["data"].as_str().unwrap()).unwrap();
            let mut reader = Command::new("sh");
            reader.args(["-c", "base64 -d | pdftotext -layout - -"]).stdin(file.reopen().unwrap());
            String::from_utf8(reader.output().unwrap().stdout).unwrap()
        } else {
            self.call("Emulation.setEmulatedMedia", json!({ "media": "print" }));
            self.eval("document.body.innerText").as_str().unwrap().to_owned()
        };
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

impl Drop for Chromium {
    /// It ends when its pipe is closed.
    fn drop(&mut self) {
        self.process.stdin.take();
        let _ = self.process.wait();
    }
}

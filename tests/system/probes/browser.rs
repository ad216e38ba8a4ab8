//! Drives a headless Chromium in a container over WebDriver.
//!
//! The container has no network, and both the driver and the dispatcher are reached through Unix
//! sockets. On the host's network, Chromium would abort its requests whenever any container came
//! or went.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::gate::Gate;
use super::{docker, retrying};
use crate::support::fleet::{Fleet, answer};

/// `make test` builds this image.
const IMAGE: &str = "gradefleet/browser:latest";
/// This script ends when its input closes, so not even a killed test leaves the container behind.
const SCRIPT: &str = "
    socat TCP-LISTEN:8000,fork,nodelay,backlog=64 UNIX-CONNECT:/sockets/dispatcher 2>/dev/null &
    socat UNIX-LISTEN:/sockets/driver,fork,mode=666 TCP:127.0.0.1:9515,nodelay 2>/dev/null &
    chromedriver --port=9515 --silent &
    read _";
const DRIVER: &str = "http://127.0.0.1:9515";

const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";

pub struct Browser {
    /// The proxy through which the browser reaches the dispatcher.
    pub link: Gate,
    http: reqwest::Client,
    session: String,
    _container: Child,
    /// The browser has this folder as `/sockets`.
    sockets: TempDir,
}

impl Browser {
    pub async fn before(fleet: &Fleet) -> Self {
        docker(&["image", "inspect", IMAGE]).await;
        let private = PermissionsExt::from_mode(0o700);
        let sockets = tempfile::Builder::new().permissions(private).tempdir().unwrap();
        let link = Gate::on_socket(&sockets.path().join("dispatcher"), &fleet.api);
        let container = Command::new("docker")
            .args(["run", "--rm", "--interactive", "--network=none"])
            .arg(format!("--volume={}:/sockets", sockets.path().display()))
            .args([IMAGE, "sh", "-c", SCRIPT])
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let http = reqwest::Client::builder().unix_socket(sockets.path().join("driver"));
        let http = http.no_proxy().build().unwrap();
        let status = async || http.get(format!("{DRIVER}/status")).send().await.ok();
        retrying("the browser's driver", status).await;
        let session = format!("{DRIVER}/session");
        let mut browser = Self { link, http, session, _container: container, sockets };
        let switches = [
            "--headless",
            // Chromium's own sandbox needs rights that a container lacks.
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--disable-gpu",
            "--force-prefers-reduced-motion",
            "--window-size=1280,900",
            "--no-proxy-server",
        ];
        let wanted = json!({
            "timeouts": {"script": 110_000},
            "goog:chromeOptions": {"args": switches},
            "goog:loggingPrefs": {"browser": "WARNING"},
        });
        let started = browser.command("", json!({"capabilities": {"alwaysMatch": wanted}})).await;
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    async fn command(&self, path: &str, body: Value) -> Value {
        let request = self.http.post(format!("{}{path}", self.session)).json(&body);
        let (status, mut reply) = answer(request).await;
        assert_eq!(status, 200, "{}", reply["value"]["message"]);
        reply["value"].take()
    }

    /// Goes to a page of the dashboard.
    pub async fn open(&self, route: &str) {
        self.visit(&format!("/dashboard#/{route}")).await;
    }

    /// Goes to a path of the dispatcher's.
    pub async fn visit(&self, path: &str) {
        self.command("/url", json!({"url": format!("http://127.0.0.1:8000{path}")})).await;
    }

    pub async fn reload(&self) {
        self.command("/refresh", json!({})).await;
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
            .await
    }

    /// Returns the text of every element that `selector` matches.
    pub async fn texts(&self, selector: &str) -> Vec<String> {
        let found = format!("document.querySelectorAll({})", json!(selector));
        let texts = self.evaluate(&format!("Array.from({found}, (it) => it.textContent)")).await;
        serde_json::from_value(texts).unwrap()
    }

    /// Waits until something that `selector` matches holds `words`.
    pub async fn sees(&self, selector: &str, words: &str) {
        let script = "const [selector, words, done] = arguments;
            const look = () => [...document.querySelectorAll(selector)]
                .some((it) => it.textContent.includes(words)) && done(null);
            const anything = {subtree: true, childList: true, characterData: true, attributes: true};
            new MutationObserver(look).observe(document, anything);
            setTimeout(() => done(document.body.innerText), 100000);
            look();";
        let call = json!({"script": script, "args": [selector, words]});
        if let Some(page) = self.command("/execute/async", call).await.as_str() {
            panic!("waited in vain for {words:?} in {selector}, on this page:\n{page}");
        }
    }

    /// Types into whatever has the focus.
    pub async fn press(&self, keys: &str) {
        let stroke = |key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key}));
        let strokes = Vec::from_iter(keys.chars().flat_map(stroke));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes});
        self.command("/actions", json!({"actions": [keyboard]})).await;
    }

    pub async fn focused(&self) -> String {
        let name = "(document.activeElement.labels?.[0] ?? document.activeElement).textContent";
        self.evaluate(name).await.as_str().unwrap().to_owned()
    }

    /// Presses Tab until the name of what has the focus starts with `name`.
    pub async fn tab_to(&self, name: &str) {
        for _ in 0..80 {
            self.press(TAB).await;
            let is_on_a_control = self.evaluate("document.activeElement !== document.body").await;
            if is_on_a_control == true && self.focused().await.starts_with(name) {
                return;
            }
        }
        panic!("the keyboard does not reach {name}");
    }

    pub async fn become_a_phone(&self) {
        let screen = json!({"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": true});
        self.emulate("setDeviceMetricsOverride", screen).await;
    }

    pub async fn prefer(&self, colour_scheme: &str) {
        let features = json!([{"name": "prefers-color-scheme", "value": colour_scheme}]);
        self.emulate("setEmulatedMedia", json!({"features": features})).await;
    }

    pub async fn live_in(&self, zone: &str) {
        self.emulate("setTimezoneOverride", json!({"timezoneId": zone})).await;
    }

    async fn emulate(&self, command: &str, parameters: Value) {
        self.devtools(&format!("Emulation.{command}"), parameters).await;
    }

    async fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.command("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).await
    }

    /// Reaches a control with the keyboard, and presses Enter on it.
    pub async fn activate(&self, name: &str) {
        self.tab_to(name).await;
        self.press(ENTER).await;
    }

    /// Copies a file or a folder to where the browser can read it, and returns its path there.
    fn share(&self, path: &Path) -> String {
        let copied =
            std::process::Command::new("cp").arg("-R").arg(path).arg(self.sockets.path()).status();
        assert!(copied.unwrap().success());
        format!("/sockets/{}", path.file_name().unwrap().display())
    }

    /// Answers the dialogue that the page's field for files opens.
    pub async fn choose_file(&self, path: &Path) {
        let found = self
            .command("/element", json!({"using": "css selector", "value": "[type=file]"}))
            .await;
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.command(&format!("/element/{id}/value"), json!({"text": self.share(path)})).await;
    }

    /// Drags a file or a folder from the desktop onto an element.
    pub async fn drop_on(&self, selector: &str, path: &Path) {
        let element = format!("document.querySelector({})", json!(selector));
        let place = self
            .evaluate(&format!("{element}.scrollIntoView(), {element}.getBoundingClientRect()"))
            .await;
        let [x, y] = ["x", "y"].map(|axis| place[axis].as_f64().unwrap() + 20.0);
        let data = json!({"items": [], "files": [self.share(path)], "dragOperationsMask": 1});
        for kind in ["dragEnter", "dragOver", "drop"] {
            self.devtools(
                "Input.dispatchDragEvent",
                json!({"type": kind, "x": x, "y": y, "data": data}),
            )
            .await;
        }
    }

    /// Presses a button, and returns the file with this name that it downloads.
    pub async fn download(&self, button: &str, name: &str) -> Vec<u8> {
        self.devtools(
            "Browser.setDownloadBehavior",
            json!({"behavior": "allow", "downloadPath": "/sockets"}),
        )
        .await;
        self.activate(button).await;
        let read =
            async || std::fs::read(self.sockets.path().join(name)).ok().filter(|it| !it.is_empty());
        retrying("a download", read).await
    }

    /// Checks that the page needs no scrolling to the side. If `TEST_SCREENSHOTS` names a folder, a picture of
    /// the page is saved there.
    pub async fn check_layout(&self, name: &str) {
        let size = "[page.scrollWidth, page.clientWidth, page.scrollHeight]";
        let size = self.evaluate(&format!("((page) => {size})(document.documentElement)")).await;
        if let Some(folder) = std::env::var_os("TEST_SCREENSHOTS") {
            let clip = json!({"x": 0, "y": 0, "width": size[0], "height": size[2], "scale": 1});
            let shot = self
                .devtools(
                    "Page.captureScreenshot",
                    json!({"captureBeyondViewport": true, "clip": clip}),
                )
                .await;
            let picture = BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap();
            std::fs::write(Path::new(&folder).join(format!("{name}.png")), picture).unwrap();
        }
        assert_eq!(size[0], size[1], "{name} is too wide");
    }

    /// Returns the uncaught errors and the violations of the security policy since the last call.
    /// Failed requests are not among them.
    pub async fn complaints(&self) -> Vec<Value> {
        let log = self.command("/se/log", json!({"type": "browser"})).await;
        log.as_array()
            .unwrap()
            .iter()
            .filter(|entry| entry["source"] != "network")
            .cloned()
            .collect()
    }
}

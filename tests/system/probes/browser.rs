//! Drives a headless Chromium in a container over WebDriver.
//!
//! The container has no network, and both the driver and the dispatcher are reached through Unix
//! sockets. On the host's network, Chromium would abort its requests whenever any container came
//! or went.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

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
    _sockets: TempDir,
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
        let mut browser = Self { link, http, session, _container: container, _sockets: sockets };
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
        let url = format!("http://127.0.0.1:8000/dashboard#/{route}");
        self.command("/url", json!({"url": url})).await;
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
        for _ in 0..50 {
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

    async fn emulate(&self, command: &str, parameters: Value) {
        let call = json!({"cmd": format!("Emulation.{command}"), "params": parameters});
        self.command("/goog/cdp/execute", call).await;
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

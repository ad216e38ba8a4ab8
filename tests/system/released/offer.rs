//! The routes and the flags that a binary offers, as it describes them itself.

use std::collections::BTreeSet;

use reqwest::Method;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

#[derive(Serialize, Deserialize)]
pub struct Offer {
    /// Such as `GET /api/v1/configs`.
    pub routes: BTreeSet<String>,
    /// Such as `images build --servers`.
    pub flags: BTreeSet<String>,
}

impl Offer {
    pub async fn of(api: &str, binary: impl Fn() -> Command) -> Self {
        let root = api.trim_end_matches("/api/v1");
        let (_, openapi) = super::call(root, Method::GET, "", "/openapi.json", &Value::Null).await;
        let routes = openapi["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
            let methods = methods.as_object().unwrap().keys();
            methods.map(move |method| format!("{} {path}", method.to_uppercase()))
        });

        let (mut flags, mut commands) = (BTreeSet::new(), vec![String::new()]);
        while let Some(command) = commands.pop() {
            let help = binary().args(command.split_whitespace()).arg("-h").output().await.unwrap();
            let help = String::from_utf8(help.stdout).unwrap();
            let within = |word: &str| format!("{command} {word}").trim().to_owned();
            let names = section(&help, "Commands:").filter_map(|it| it.split_whitespace().next());
            commands.extend(names.filter(|&name| name != "help").map(within));
            let spellings = section(&help, "Options:").flat_map(|line| {
                line.split([' ', ','])
                    .filter(|it| !it.is_empty())
                    .take_while(|it| it.starts_with('-'))
            });
            flags.extend(spellings.map(within));
        }
        Self { routes: routes.collect(), flags }
    }
}

fn section<'a>(help: &'a str, title: &'a str) -> impl Iterator<Item = &'a str> {
    let lines = help.lines().skip_while(move |&line| line != title).skip(1);
    lines.take_while(|line| !line.is_empty())
}

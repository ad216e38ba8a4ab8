//! `gradefleet fill-secrets` generates a fleet's tokens and passwords in a Kubernetes cluster. It
//! changes none that exists, so it can run at each deployment.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Certificate, Client, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Arguments {
    /// The keys of each Secret, as JSON. null is random, and a text may name another key in braces
    #[arg(value_parser = |json: &str| serde_json::from_str::<BTreeMap<String, Keys>>(json))]
    secrets: BTreeMap<String, Keys>,
    /// The folder with the service account's token, namespace and ca.crt
    #[arg(long, default_value = "/var/run/secrets/kubernetes.io/serviceaccount")]
    account: PathBuf,
    #[arg(long, env = "KUBERNETES_SERVICE_HOST")]
    host: String,
    #[arg(long, env = "KUBERNETES_SERVICE_PORT")]
    port: u16,
}

type Keys = BTreeMap<String, Option<String>>;

#[derive(Deserialize, Serialize)]
struct Secret {
    /// It holds the Secret's version, so the server refuses our change if another came first.
    metadata: Value,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

pub async fn fill(Arguments { secrets, account, host, port }: Arguments) -> anyhow::Result<()> {
    let read = |name| fs::read_to_string(account.join(name)).with_context(|| format!("no {name}"));
    let authorities = Certificate::from_pem_bundle(read("ca.crt")?.as_bytes())?;
    let http = Client::builder().no_proxy().timeout(TIMEOUT).tls_certs_only(authorities).build()?;
    let (token, namespace) = (read("token")?, read("namespace")?);
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    let api = Url::parse(&format!("https://{host}:{port}/api/v1/namespaces/{namespace}/secrets/"))?;
    for (name, keys) in secrets {
        let url = api.join(&name)?;
        let reply = http.get(url.clone()).bearer_auth(token.trim()).send().await?;
        let mut secret: Secret = reply.error_for_status()?.json().await?;
        secret.complete(&keys)?;
        let patch = http.patch(url).header(CONTENT_TYPE, "application/merge-patch+json");
        patch.bearer_auth(token.trim()).json(&secret).send().await?.error_for_status()?;
        eprintln!("{name} is filled.");
    }
    Ok(())
}

impl Secret {
    fn complete(&mut self, keys: &Keys) -> anyhow::Result<()> {
        let random = || format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
        for (key, _) in keys.iter().filter(|(_, text)| text.is_none()) {
            self.data.entry(key.clone()).or_insert_with(|| BASE64_STANDARD.encode(random()));
        }
        for (key, mut text) in keys.iter().filter_map(|(key, text)| Some((key, text.clone()?))) {
            for (other, value) in &self.data {
                let value = BASE64_STANDARD.decode(value)?;
                text = text.replace(&format!("{{{other}}}"), &String::from_utf8_lossy(&value));
            }
            self.data.insert(key.clone(), BASE64_STANDARD.encode(text));
        }
        Ok(())
    }
}

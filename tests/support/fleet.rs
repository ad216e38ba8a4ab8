//! A dispatcher in a namespace of its own, and the means to add workers and watch streams.

use std::collections::{BTreeMap, HashMap};

use redis::AsyncConnectionConfig;
use redis::aio::MultiplexedConnection;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::service::{Service, gradefleet};
use super::{eventually, server_variable};

/// Settings, named as their variables are after `GRADEFLEET_`.
pub type Overrides<'a> = &'a [(&'a str, &'a str)];

pub struct Fleet {
    pub namespace: String,
    settings: BTreeMap<String, String>,
    http: reqwest::Client,
    pub api: String,
    _dispatcher: Service,
}

impl Fleet {
    pub async fn start(overrides: Overrides<'_>) -> Self {
        let namespace = format!("test-{}", uuid::Uuid::new_v4().simple());
        let mut settings = BTreeMap::from([
            ("GRADEFLEET_NAMESPACE".to_owned(), namespace.clone()),
            ("GRADEFLEET_HTTP__LISTEN".to_owned(), "127.0.0.1:0".to_owned()),
        ]);
        for name in ["GRADEFLEET_AMQP__URL", "GRADEFLEET_REDIS__URL"] {
            settings.insert(name.into(), server_variable(name));
        }
        settings.extend(variables(overrides));
        let mut dispatcher = launch("dispatcher", settings.clone());
        let listening = dispatcher.logs("listening").await;
        let api = format!("http://{}/api/v1", listening["address"].as_str().unwrap());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        Self { namespace, settings, http, api, _dispatcher: dispatcher }
    }

    pub async fn worker(&self, overrides: Overrides<'_>) -> Service {
        let mut worker =
            launch("worker", self.settings.clone().into_iter().chain(variables(overrides)));
        worker.logs("ready for work").await;
        worker
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.api))
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        let (status, reply) = answer(self.request(Method::POST, path).json(body)).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// Reads the stream `<namespace>:<name>` from its start.
    pub async fn stream(&self, name: &str) -> Stream {
        let client = redis::Client::open(server_variable("GRADEFLEET_REDIS__URL")).unwrap();
        let patient =
            AsyncConnectionConfig::new().set_response_timeout(None).set_connection_timeout(None);
        let redis = client.get_multiplexed_async_connection_with_config(&patient).await.unwrap();
        Stream { redis, key: format!("{}:{name}", self.namespace), position: "0".into() }
    }
}

pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = eventually("an HTTP reply", request.send()).await.unwrap();
    (response.status().as_u16(), response.json().await.unwrap())
}

fn variables(overrides: Overrides) -> impl Iterator<Item = (String, String)> {
    overrides.iter().map(|(name, value)| (format!("GRADEFLEET_{name}"), value.to_string()))
}

fn launch(service: &str, variables: impl IntoIterator<Item = (String, String)>) -> Service {
    let mut command = gradefleet();
    command.arg(service).envs(variables);
    Service::start(command)
}

pub struct Stream {
    redis: MultiplexedConnection,
    key: String,
    position: String,
}

impl Stream {
    /// The next entry as an object, with its `data` parsed.
    pub async fn next(&mut self) -> Value {
        type Reply = Vec<(String, Vec<(String, HashMap<String, String>)>)>;
        let mut read = redis::cmd("XREAD");
        read.arg(&["COUNT", "1", "BLOCK", "0", "STREAMS", &self.key, &self.position]);
        let mut reply: Reply =
            eventually(&self.key, read.query_async(&mut self.redis)).await.unwrap();
        let (id, fields) = reply.remove(0).1.remove(0);
        self.position = id;
        let mut entry = serde_json::json!(fields);
        entry["data"] = serde_json::from_str(&fields["data"]).unwrap();
        entry
    }
}

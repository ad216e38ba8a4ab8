//! Starts a dispatcher in a namespace of its own, to which a test can add workers and whose Redis
//! streams it can read.

use std::collections::{BTreeMap, HashMap};

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisResult};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tokio::sync::RwLock;

use super::service::{Service, gradefleet};
use super::{eventually, server_variable};

/// Settings to override, named as their variables are without `GRADEFLEET_`. Names that start with
/// `DOCKER_` or `SSL_` are passed on as they are.
pub type Overrides<'a> = &'a [(&'a str, &'a str)];

/// Makes a fleet keep its records in Redis, whatever the other tests do.
pub const WITHOUT_DATABASE: (&str, &str) = ("DATABASE__URL", "");
const DATABASE_URL: &str = "GRADEFLEET_DATABASE__URL";

/// Fleets hold this lock to share the servers. A test that kills or reconfigures a server holds it
/// alone.
static SERVERS: RwLock<()> = RwLock::const_new(());

pub struct Fleet {
    pub namespace: String,
    pub api: String,
    pub dispatcher: Service,
    settings: BTreeMap<String, String>,
    http: reqwest::Client,
    _servers: Box<dyn Send + Sync>,
}

impl Fleet {
    pub async fn start(overrides: Overrides<'_>) -> Self {
        Self::start_holding(Box::new(Self::share_servers().await), overrides).await
    }

    /// Keeps the tests that upset the servers waiting until the result is dropped.
    pub async fn share_servers() -> impl Send + Sync {
        SERVERS.read().await
    }

    /// Starts a fleet that has the servers to itself until it is dropped.
    pub async fn start_alone(overrides: Overrides<'_>) -> Self {
        Self::start_holding(Box::new(SERVERS.write().await), overrides).await
    }

    pub fn new_namespace() -> String {
        format!("{}-{}", server_variable("TEST_NAMESPACE_PREFIX"), uuid::Uuid::new_v4().simple())
    }

    async fn start_holding(servers: Box<dyn Send + Sync>, overrides: Overrides<'_>) -> Self {
        let mut settings = BTreeMap::from([
            ("GRADEFLEET_NAMESPACE".to_owned(), Self::new_namespace()),
            ("GRADEFLEET_HTTP__LISTEN".to_owned(), "127.0.0.1:0".to_owned()),
            ("GRADEFLEET_LOG__FORMAT".to_owned(), "json".to_owned()),
        ]);
        for name in ["GRADEFLEET_AMQP__URL", "GRADEFLEET_REDIS__URL"] {
            settings.insert(name.into(), server_variable(name));
        }
        if std::env::var("TEST_RECORD").as_deref() != Ok("redis") {
            settings.insert(DATABASE_URL.into(), postgres_url());
        }
        settings.extend(variables(overrides));
        let mut dispatcher = Service::start(gradefleet().arg("dispatcher").envs(&settings));
        Self {
            namespace: settings["GRADEFLEET_NAMESPACE"].clone(),
            api: dispatcher.api().await,
            http: reqwest::Client::builder().no_proxy().build().unwrap(),
            dispatcher,
            settings,
            _servers: servers,
        }
    }

    pub fn environment(&self, overrides: Overrides) -> Vec<(String, String)> {
        self.settings.clone().into_iter().chain(variables(overrides)).collect()
    }

    pub fn has_database(&self) -> bool {
        self.settings.get(DATABASE_URL).is_some_and(|url| !url.is_empty())
    }

    /// Starts a further service. A worker is not told where the database is.
    pub fn launch(&self, service: &str, overrides: Overrides) -> Service {
        let is_needed = |(name, _): &(String, _)| service != "worker" || name != DATABASE_URL;
        let environment = self.environment(overrides).into_iter().filter(is_needed);
        Service::start(gradefleet().arg(service).envs(environment))
    }

    pub async fn worker(&self, overrides: Overrides<'_>) -> Service {
        let mut worker = self.launch("worker", overrides);
        worker.logs("ready for work").await;
        worker
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.api))
    }

    pub async fn get(&self, path: &str) -> Value {
        let (status, reply) = answer(self.request(Method::GET, path)).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        let (status, reply) = answer(self.request(Method::POST, path).json(body)).await;
        assert_eq!(status, 200, "{reply}");
        reply
    }

    /// Reads the stream `<namespace>:<name>` from its start.
    pub async fn stream(&self, name: &str) -> Stream {
        Stream {
            redis: redis().await.unwrap(),
            key: format!("{}:{name}", self.namespace),
            position: "0".into(),
        }
    }
}

pub fn postgres_url() -> String {
    server_variable("POSTGRES_URL")
}

pub async fn redis() -> RedisResult<MultiplexedConnection> {
    redis_at(&server_variable("GRADEFLEET_REDIS__URL")).await
}

pub async fn redis_at(url: &str) -> RedisResult<MultiplexedConnection> {
    let client = redis::Client::open(url)?;
    let without_timeouts =
        AsyncConnectionConfig::new().set_response_timeout(None).set_connection_timeout(None);
    client.get_multiplexed_async_connection_with_config(&without_timeouts).await
}

/// Sends a request, and returns the status and the JSON body of its reply.
pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = eventually("an HTTP reply", request.send()).await.unwrap();
    (response.status().as_u16(), eventually("its body", response.json()).await.unwrap())
}

fn variables(overrides: Overrides) -> impl Iterator<Item = (String, String)> {
    overrides.iter().map(|(name, value)| {
        let is_foreign = name.starts_with("DOCKER_") || name.starts_with("SSL_");
        (format!("{}{name}", if is_foreign { "" } else { "GRADEFLEET_" }), value.to_string())
    })
}

pub struct Stream {
    pub redis: MultiplexedConnection,
    key: String,
    position: String,
}

impl Stream {
    /// Waits for the next entry, and returns it as an object with its `data` parsed.
    pub async fn next(&mut self) -> Value {
        self.up_to(1).await.remove(0)
    }

    /// Returns the next entries, at most `count` of them. It waits until there is at least one.
    pub async fn up_to(&mut self, count: usize) -> Vec<Value> {
        type Reply = Vec<(String, Vec<(String, HashMap<String, String>)>)>;
        let mut read = redis::cmd("XREAD");
        read.arg("COUNT").arg(count).arg(&["BLOCK", "0", "STREAMS", &self.key, &self.position]);
        let mut reply: Reply =
            eventually(&self.key, read.query_async(&mut self.redis)).await.unwrap();
        let entry = |(id, fields): (String, HashMap<String, String>)| {
            self.position = id;
            let mut entry = serde_json::json!(fields);
            entry["data"] = serde_json::from_str(&fields["data"]).unwrap();
            entry
        };
        reply.remove(0).1.into_iter().map(entry).collect()
    }
}

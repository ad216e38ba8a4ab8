//! Asks Redis's sentinels which server is the primary.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{ConnectionInfo, TlsMode};

use super::address::SentinelAddress;

pub struct Sentinels {
    /// Each sentinel has a client of its own. One client for all would ask them in order, and so
    /// wait for a hung one every time.
    clients: Vec<Client>,
    name: String,
    primary: SentinelNodeConnectionInfo,
    /// The sentinel that answered last is asked until it fails. Taking turns would switch back and
    /// forth while the news of a failover spreads.
    trusted: Option<usize>,
}

struct Client {
    host: String,
    sentinel: Sentinel,
}

impl Sentinels {
    pub fn new(address: SentinelAddress) -> Self {
        let mut primary =
            SentinelNodeConnectionInfo::default().set_redis_connection_info(address.login);
        if address.has_tls {
            primary = primary.set_tls_mode(TlsMode::Secure);
        }
        let client = |address: ConnectionInfo| Client {
            host: address.addr().to_string(),
            sentinel: Sentinel::build(vec![address]).expect("the list has one parsed address"),
        };
        let clients = address.sentinels.into_iter().map(client).collect();
        Self { clients, name: address.name, primary, trusted: None }
    }

    /// Returns a server that a sentinel names as the primary, and that says so itself. The error
    /// has each sentinel's reason.
    pub async fn find_primary(&mut self) -> Result<ConnectionInfo, String> {
        let Self { clients, name, primary, trusted } = self;
        if let Some(index) = *trusted
            && let Ok(found) = clients[index].ask(name, primary).await
        {
            return Ok(found);
        }
        let mut answers = FuturesUnordered::new();
        for (index, client) in clients.iter_mut().enumerate() {
            let answer = client.ask(name, primary);
            answers.push(async move { (index, answer.await) });
        }
        let mut reasons = Vec::new();
        while let Some((index, answer)) = answers.next().await {
            match answer {
                Ok(found) => {
                    *trusted = Some(index);
                    return Ok(found);
                }
                Err(reason) => reasons.push(reason),
            }
        }
        *trusted = None;
        // A worker logs its reason for pausing whenever the text changes.
        reasons.sort();
        Err(format!("no sentinel leads to a primary named {name} ({})", reasons.join("; ")))
    }
}

impl Client {
    async fn ask(
        &mut self,
        name: &str,
        primary: &SentinelNodeConnectionInfo,
    ) -> Result<ConnectionInfo, String> {
        match self.sentinel.async_master_for(name, Some(primary)).await {
            Ok(found) => Ok(found.get_connection_info().clone()),
            Err(error) => Err(format!("{}: {error}", self.host)),
        }
    }
}

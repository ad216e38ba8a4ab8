//! Reads the RabbitMQ nodes in `amqp.url`, and connects to one that answers.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures::future::join_all;
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties};
use tokio::time::timeout;

use super::{BrokerError, REPLY_SUCCESS};
use crate::host_list::HostList;

/// A dead peer is noticed after two or three missed heartbeats.
const HEARTBEAT_S: u16 = 15;
/// One of several nodes has this long to accept a connection, which leaves time to try the others.
const NODE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) struct Nodes {
    addresses: Vec<AMQPUri>,
    /// The name that RabbitMQ shows in its list of connections.
    client_name: &'static str,
    /// Each connection starts its search one node further on, because a node that is cut off from
    /// its cluster still accepts connections.
    turn: AtomicUsize,
}

impl Nodes {
    pub fn new(url: &str, client_name: &'static str) -> Result<Self, BrokerError> {
        let HostList { scheme, credentials, hosts, rest } =
            HostList::split(url).ok_or(BrokerError::Address)?;
        let address = |host| parse(&format!("{scheme}://{credentials}{host}{rest}"));
        let addresses = hosts.into_iter().map(address).collect::<Result<_, _>>()?;
        Ok(Self { addresses, client_name, turn: AtomicUsize::new(0) })
    }

    /// Tries each node once. If none answers, it returns the last one's error.
    pub async fn connect(&self) -> Result<Connection, BrokerError> {
        let count = self.addresses.len();
        let first = self.turn.fetch_add(1, Ordering::Relaxed) % count;
        for step in 0..count - 1 {
            match self.connect_to(&self.addresses[(first + step) % count]).await {
                Ok(connection) => return Ok(connection),
                Err(error) => tracing::debug!("trying the next node: {error}"),
            }
        }
        self.connect_to(&self.addresses[(first + count - 1) % count]).await
    }

    /// Names each of several nodes that refuses a connection, with the reason.
    pub async fn absent(&self) -> Vec<(String, BrokerError)> {
        if self.addresses.len() == 1 {
            return Vec::new();
        }
        let tries = self.addresses.iter().map(async |address| {
            let node = format!("{}:{}", address.authority.host, address.authority.port);
            match self.connect_to(address).await {
                Ok(connection) => {
                    let _ = timeout(NODE_TIMEOUT, connection.close(REPLY_SUCCESS, "".into())).await;
                    None
                }
                Err(error) => Some((node, error)),
            }
        });
        join_all(tries).await.into_iter().flatten().collect()
    }

    async fn connect_to(&self, address: &AMQPUri) -> Result<Connection, BrokerError> {
        let name = self.client_name.into();
        let properties = ConnectionProperties::default().with_connection_name(name);
        let connecting = Connection::connect_uri(address.clone(), properties);
        if self.addresses.len() == 1 {
            return Ok(connecting.await?);
        }
        Ok(timeout(NODE_TIMEOUT, connecting).await.map_err(|_| BrokerError::SilentNode)??)
    }
}

fn parse(url: &str) -> Result<AMQPUri, BrokerError> {
    // The parser's own error is dropped, because it may repeat the address with its password.
    let mut address: AMQPUri = url.parse().map_err(|_| BrokerError::Address)?;
    address.query.heartbeat.get_or_insert(HEARTBEAT_S);
    // Most clients read a bare final slash as the default virtual host.
    if address.vhost.is_empty() {
        address.vhost = "/".into();
    }
    Ok(address)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(url: &str) -> Option<Vec<String>> {
        let describe = |AMQPUri { authority: at, vhost, query, .. }: AMQPUri| {
            let (password, heartbeat) = (at.userinfo.password, query.heartbeat.unwrap());
            format!("{password} {} {} {vhost} {heartbeat}", at.host, at.port)
        };
        Some(Nodes::new(url, "test").ok()?.addresses.into_iter().map(describe).collect())
    }

    #[test]
    fn all_nodes_share_the_rest_of_the_address() {
        assert_eq!(
            read("amqps://me:a,b@one:1, [::1]:2,three/course?heartbeat=5").unwrap(),
            ["a,b one 1 course 5", "a,b ::1 2 course 5", "a,b three 5671 course 5"]
        );
        assert_eq!(read("amqp://me:a,b@one/").unwrap(), ["a,b one 5672 / 15"]);
        assert_eq!(read("amqp://").unwrap(), ["guest localhost 5672 / 15"]);
    }

    #[test]
    fn a_faulty_list_is_refused() {
        for url in ["one,two", "amqp://one,/", "amqp://one,two:x", "amqp://one,amqp://two"] {
            assert_eq!(read(url), None, "{url}");
        }
    }
}

//! A loopback proxy to one of the test's servers.

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use crate::support::eventually;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    Open,
    /// New connections wait.
    Holding,
    /// Every connection is cut.
    Closed,
}

pub struct Gate {
    /// The server's URL, with the gate's address in it.
    pub url: String,
    position: watch::Sender<Position>,
    connections: watch::Receiver<usize>,
}

impl Gate {
    pub async fn before(server_url: &str, position: Position) -> Self {
        let server = server_url.split('/').nth(2).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = server_url.replace(&server, &listener.local_addr().unwrap().to_string());
        let (position, watched) = watch::channel(position);
        let (counter, connections) = watch::channel(0);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                counter.send_modify(|count| *count += 1);
                tokio::spawn(forward(client, server.clone(), watched.clone()));
            }
        });
        Self { url, position, connections }
    }

    /// Waits until `more` connections have been tried from now on.
    pub async fn await_connections(&self, more: usize) {
        let enough = *self.connections.borrow() + more;
        let mut connections = self.connections.clone();
        eventually("connections", connections.wait_for(|&count| count >= enough)).await.unwrap();
    }

    pub fn set(&self, position: Position) {
        self.position.send_replace(position);
    }
}

async fn forward(mut client: TcpStream, server: String, mut position: watch::Receiver<Position>) {
    let _ = position.wait_for(|&now| now != Position::Holding).await;
    let passing = async {
        tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(server).await?).await
    };
    tokio::select! {
        biased;
        _ = position.wait_for(|&now| now == Position::Closed) => {}
        _ = passing => {}
    }
}

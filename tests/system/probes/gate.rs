//! A local proxy with which a test holds or cuts the connections to one of its servers, or to
//! Docker.

use std::io;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::watch;
use tokio_util::io::{ReaderStream, StreamReader};

use super::docker_socket;
use crate::support::eventually;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GateState {
    Open,
    /// New connections wait.
    Holding,
    /// Every connection is cut.
    Closed,
    /// New connections pass, but a word that clients send is replaced by another of its length.
    Replacing(&'static str, &'static str),
}

pub struct Gate {
    /// The server's URL, with the gate's address in it.
    pub url: String,
    state: watch::Sender<GateState>,
    connections: watch::Receiver<usize>,
}

trait Socket: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Socket for T {}

impl Gate {
    pub async fn before(server_url: &str, state: GateState) -> Self {
        let authority = server_url.split('/').nth(2).unwrap();
        let server = authority.rsplit('@').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = server_url.replace(&server, &listener.local_addr().unwrap().to_string());
        let without_delay = |socket: TcpStream| socket.set_nodelay(true).map(|()| socket);
        let clients = stream::unfold(listener, move |listener| async move {
            Some((without_delay(listener.accept().await.ok()?.0).ok()?, listener))
        });
        Self::between(url, state, clients, move || {
            let connected = TcpStream::connect(server.clone());
            async move { without_delay(connected.await?) }
        })
    }

    /// Starts a proxy to Docker. Its socket is in a folder that only this user can enter.
    pub fn before_docker() -> Self {
        let daemon = docker_socket();
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir().unwrap();
        let socket = folder.path().join("docker.sock");
        let listening = (UnixListener::bind(&socket).unwrap(), folder);
        let clients =
            stream::unfold(listening, async |kept| Some((kept.0.accept().await.ok()?.0, kept)));
        let url = format!("unix://{}", socket.display());
        Self::between(url, GateState::Open, clients, move || UnixStream::connect(daemon.clone()))
    }

    /// Listens on a Unix socket, for a client that has no network.
    pub fn on_socket(socket: &std::path::Path, server_url: &str) -> Self {
        let server = server_url.split('/').nth(2).unwrap().to_owned();
        let listener = UnixListener::bind(socket).unwrap();
        let clients = stream::unfold(listener, async |listener| {
            Some((listener.accept().await.ok()?.0, listener))
        });
        let url = format!("unix://{}", socket.display());
        Self::between(url, GateState::Open, clients, move || TcpStream::connect(server.clone()))
    }

    fn between<S: Socket, F: Future<Output = io::Result<S>> + Send + 'static>(
        url: String,
        state: GateState,
        clients: impl Stream<Item = impl Socket> + Send + 'static,
        connect: impl Fn() -> F + Send + 'static,
    ) -> Self {
        let (state, watched) = watch::channel(state);
        let (counter, connections) = watch::channel(0);
        tokio::spawn(clients.for_each(move |client| {
            tokio::spawn(forward(client, connect(), watched.clone()));
            counter.send_modify(|count| *count += 1);
            async {}
        }));
        Self { url, state, connections }
    }

    /// Waits until `more` connections have been tried from now on.
    pub async fn await_connections(&self, more: usize) {
        let enough = self.connections() + more;
        let mut connections = self.connections.clone();
        eventually("connections", connections.wait_for(|&count| count >= enough)).await.unwrap();
    }

    pub fn connections(&self) -> usize {
        *self.connections.borrow()
    }

    pub fn set(&self, state: GateState) {
        self.state.send_replace(state);
    }
}

async fn forward<S: Socket>(
    mut client: impl Socket,
    server: impl Future<Output = io::Result<S>>,
    mut state: watch::Receiver<GateState>,
) {
    let _ = state.wait_for(|&now| now != GateState::Holding).await;
    let now = *state.borrow();
    let passing = async {
        let mut server = server.await?;
        match now {
            GateState::Replacing(old, new) => pass_replacing(client, server, old, new).await,
            _ => tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop),
        }
    };
    tokio::select! {
        biased;
        _ = state.wait_for(|&now| now == GateState::Closed) => {}
        _ = passing => {}
    }
}

async fn pass_replacing(
    client: impl Socket,
    server: impl Socket,
    old: &str,
    new: &str,
) -> io::Result<()> {
    let (from_client, to_client) = tokio::io::split(client);
    let changed = ReaderStream::with_capacity(from_client, 1 << 16).map_ok(|piece| {
        let mut piece = piece.to_vec();
        if let Some(at) = piece.windows(old.len()).position(|it| it == old.as_bytes()) {
            piece[at..][..new.len()].copy_from_slice(new.as_bytes());
        }
        io::Cursor::new(piece)
    });
    let mut client = tokio::io::join(StreamReader::new(changed), to_client);
    tokio::io::copy_bidirectional(&mut client, &mut { server }).await.map(drop)
}

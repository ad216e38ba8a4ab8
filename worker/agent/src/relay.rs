//! Carries one connection's bytes between the worker and the service, which is the student's
//! server.
//!
//! The time limit is kept here, so that a slow worker or Docker cannot fail a quick server.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use gradefleet_agent::{Closing, Connect, Reply, Request, Served};

use crate::clock::Clock;
use crate::link::Link;
use crate::poll;
use crate::service::Service;

pub fn relay(connect: &Connect, link: &mut Link, service: &mut Service) -> io::Result<Served> {
    let Some(first) = next_bytes(link)? else { return Ok(service.state(Duration::ZERO)) };
    let (mut clock, timeout) = (Clock::start(link), Duration::from_millis(connect.timeout_ms));
    let closing = match service.connect(timeout) {
        Ok(socket) => {
            socket.set_nodelay(true)?;
            let connection =
                Connection { socket, unsent: first.into(), allowance: connect.max_bytes };
            connection.carry(link, service, &mut clock, timeout)?
        }
        Err(error) if error.kind() == ErrorKind::TimedOut => Some(Closing::TimedOut),
        Err(_) => Some(Closing::Refused),
    };
    let counted = clock.total(link);
    if let Some(closing) = closing {
        link.send(Reply::Closed(closing), &[])?;
        link.finish_request()?;
        while next_bytes(link)?.is_some() {}
    }
    Ok(service.state(counted))
}

/// Returns `None` when the worker has disconnected.
fn next_bytes(link: &mut Link) -> io::Result<Option<Vec<u8>>> {
    match link.next_request()? {
        Some(Request::Send) => link.whole_body().map(Some),
        Some(Request::Disconnect) => Ok(None),
        _ => Err(ErrorKind::ConnectionAborted.into()),
    }
}

struct Connection {
    socket: TcpStream,
    unsent: VecDeque<u8>,
    allowance: u64,
}

impl Connection {
    /// Returns why the connection closed, or `None` if the worker closed it.
    fn carry(
        mut self,
        link: &mut Link,
        service: &mut Service,
        clock: &mut Clock,
        timeout: Duration,
    ) -> io::Result<Option<Closing>> {
        let mut buffer = vec![0; 32 * 1024];
        while let Some(patience) = clock.patience(timeout, link) {
            link.heartbeat()?;
            // More bytes are taken from the worker only when the service has taken all the earlier
            // ones.
            let (from_worker, to_service) = match self.unsent.is_empty() {
                true => (poll::readable(link.input()), None),
                false => (poll::hung_up(link.input()), poll::writable(&self.socket)),
            };
            let watches = [from_worker, to_service, poll::readable(&self.socket)];
            if let [true, _, _] = service.supervise(watches, patience) {
                let Some(bytes) = next_bytes(link)? else { return Ok(None) };
                self.unsent.extend(bytes);
            }
            if self.write_some() {
                clock.note_relaying();
            }
            let count = match self.socket.read(&mut buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
                // A server that leaves the request unread resets the connection as it closes.
                Ok(0) | Err(_) => return Ok(Some(Closing::ByService)),
                Ok(count) => count,
            };
            let Some(left) = self.allowance.checked_sub(count as u64) else {
                return Ok(Some(Closing::TooMuch));
            };
            self.allowance = left;
            clock.note_relaying();
            link.send(Reply::Received, &buffer[..count])?;
            link.finish_request()?;
        }
        Ok(Some(Closing::TimedOut))
    }

    /// Returns whether any bytes were waiting to be sent and are gone.
    fn write_some(&mut self) -> bool {
        let before = self.unsent.len();
        match self.socket.write(self.unsent.as_slices().0) {
            Ok(written) => drop(self.unsent.drain(..written)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            // A server need not read all of a request to answer it.
            Err(_) => self.unsent.clear(),
        }
        self.unsent.len() < before
    }
}

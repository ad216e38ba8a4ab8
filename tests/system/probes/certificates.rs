//! Makes a certificate authority, with a certificate for a server and one for its client.

use std::path::PathBuf;

use crate::probes::deploy::SERVERS_IMAGE;
use crate::probes::docker;

const FILES: [&str; 5] = ["ca.crt", "server.crt", "server.key", "client.crt", "client.key"];

pub struct Certificates(tempfile::TempDir);

impl Certificates {
    /// `server` is a subject alternative name, such as `IP:127.0.0.1`.
    pub async fn new(server: &str) -> Self {
        let script = r#"
            new="openssl req -x509 -nodes -days 2 -newkey rsa:2048"
            signed="$new -CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE"
            $new -subj /CN=authority -keyout ca.key -out ca.crt
            $signed -subj /CN=server -keyout server.key -out server.crt -addext "subjectAltName=$0"
            $signed -subj /CN=client/O=system:masters -keyout client.key -out client.crt
            for file; do cat "$file"; echo; done"#;
        let run = ["run", "--rm", "--network=none", "--workdir=/tmp", SERVERS_IMAGE, "sh", "-ec"];
        let texts = docker(&[&run[..], &[script, server], &FILES].concat()).await;
        let certificates = Self(tempfile::tempdir().unwrap());
        for (name, text) in FILES.into_iter().zip(texts.split("\n\n")) {
            std::fs::write(certificates.path(name), format!("{text}\n")).unwrap();
        }
        certificates
    }

    /// Writes `stunnel.conf`, with which stunnel offers `/docker.sock` to this authority's clients.
    pub fn configure_docker_proxy(&self) {
        let config = "foreground = yes\n[docker]\naccept = 2376\nconnect = /docker.sock\n\
            cert = server.crt\nkey = server.key\nCAfile = ca.crt\nverifyChain = yes\n";
        std::fs::write(self.path("stunnel.conf"), config).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

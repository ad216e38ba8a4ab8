//! Tests what happens when Docker's cgroups do not work. A proxy pretends so by changing the
//! daemon's `/info`.

use std::io;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::watch;

use crate::probes::gate::{Gate, GateState};
use crate::probes::local::TestDir;
use crate::support::fleet::Fleet;
use crate::support::{assignment, prints, submission};

struct Proxy {
    url: String,
    /// The members that replace those of the daemon's own reply.
    changes: watch::Sender<Value>,
    gate: Gate,
    _folder: tempfile::TempDir,
}

impl Proxy {
    async fn start(changes: Value) -> Self {
        let info = gradefleet_worker::docker::connect().await.unwrap().info().await.unwrap();
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().permissions(private).tempdir().unwrap();
        let socket = folder.path().join("docker.sock");
        let (listener, gate) = (UnixListener::bind(&socket).unwrap(), Gate::before_docker());
        let (changes, current) = watch::channel(changes);
        let daemon = gate.url.strip_prefix("unix://").unwrap().to_owned();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut info, changes) = (json!(info), current.borrow().clone());
                info.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
                tokio::spawn(serve(client, daemon.clone(), info.to_string()));
            }
        });
        Self { url: format!("unix://{}", socket.display()), changes, gate, _folder: folder }
    }
}

/// Our client opens a connection for each request, so only the first one is looked at.
async fn serve(client: UnixStream, daemon: String, info: String) -> io::Result<()> {
    let (mut client, mut first_line) = (BufReader::new(client), String::new());
    client.read_line(&mut first_line).await?;
    if first_line.contains("/info ") {
        let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{info}", info.len());
        return client.write_all(reply.as_bytes()).await;
    }
    let mut daemon = UnixStream::connect(daemon).await?;
    daemon.write_all(first_line.as_bytes()).await?;
    tokio::io::copy_bidirectional(&mut client, &mut daemon).await.map(drop)
}

fn greeting() -> Value {
    assignment(json!([prints("CMD", "hi")]), Value::Null)
}

#[tokio::test]
async fn commands_refuse_a_docker_without_a_limit_but_not_one_without_swap_accounting() {
    let mut config = greeting();
    config["solutions"] = json!({"main.py": 100});
    let dir = TestDir::with(&config);
    dir.write("main.py", "print('hi')");
    let proxy = Proxy::start(json!({"MemoryLimit": false})).await;
    let host = [("DOCKER_HOST", &*proxy.url)];

    let refusal = ["cannot limit memory,", "cgroup_enable=memory"];
    let graded = dir.grade(&["--json", ".", "main.py"], &host).await;
    graded.assert(2, &refusal);
    assert_eq!(graded.stdout, "");
    dir.run(&["check"], &host).await.assert(2, &refusal);
    dir.run(&["doctor", "docker"], &host).await.assert(1, &refusal);

    proxy.changes.send_replace(json!({"SwapLimit": false}));
    assert_eq!(
        dir.grade(&["--json", ".", "main.py"], &host).await.results()[0]["final_score"],
        100.0
    );
}

#[tokio::test]
async fn a_worker_takes_no_job_while_its_docker_lacks_a_limit() {
    let fleet = Fleet::start(&[]).await;
    fleet.post("/configs", &greeting()).await;
    let mut job = fleet.submit(&submission("print('hi')")).await;
    let proxy = Proxy::start(json!({"CgroupDriver": "none"})).await;
    let mut worker = fleet.launch("worker", &[("DOCKER_HOST", &proxy.url)]);

    let is_paused = |it: &Value| {
        it["workers"][0]["reason"].as_str().is_some_and(|it| it.contains("cannot limit memory"))
    };
    assert_eq!(fleet.status_when(is_paused).await["workers"][0]["state"], "paused");
    assert_eq!(job.detail().await["status"], "pending");

    proxy.changes.send_replace(json!({}));
    let last = job.trail.until("finished").await.pop().unwrap();
    assert_eq!(json!([last["attempt"], last["data"]["final_score"]]), json!(["1", 100.0]));

    // The daemon goes away, and comes back with other cgroups.
    proxy.gate.set(GateState::Closed);
    worker.logs("Docker does not answer").await;
    proxy.changes.send_replace(json!({"PidsLimit": false}));
    proxy.gate.set(GateState::Open);
    worker.logs("taking no work: Docker cannot limit processes").await;
}

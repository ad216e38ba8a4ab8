//! One submission plants something, and the next looks for it.

use std::collections::BTreeSet;

use gradefleet_engine::limits::Limits;
use gradefleet_engine::platform::End;

use super::{output_of, pool, run};

/// This program fails if it finds anything that a new container lacks, and prints its host's name.
const SEEKER: &str = include_str!("seeker.py");
const IMPORTS: &str = "import ctypes, fcntl, os, socket, struct\nlibc = ctypes.CDLL(None)\n";
const CONNECTED: &str = "s = socket.create_server(('127.0.0.1', 8000))\n\
    c = socket.create_connection(('127.0.0.1', 8000))\n";

/// Each entry plants things of one kind.
const PLANTS: [&str; 7] = [
    "for d in ('/app', '/tmp', '/dev/shm'):
        os.makedirs(d + '/.a/b'); os.symlink('/', d + '/l'); os.mkfifo(d + '/p', 0)
        open(d + '/big', 'wb').write(b'x' * (30 << 20)); os.chmod(d + '/.a', 0)",
    "assert libc.mq_open(b'/q', os.O_CREAT | os.O_RDWR, 0o666, None) >= 0
assert min(libc.shmget(7, 4096, 0o1666), libc.msgget(7, 0o1666), libc.semget(7, 1, 0o1666)) >= 0",
    "fcntl.flock(os.dup2(os.open('/etc/passwd', os.O_RDONLY), 99), fcntl.LOCK_EX); os.openpty()
os.system('setsid sh -c \"while :; do :; done\" >/dev/null 2>&1 &')",
    "acl = struct.pack('<I' + 'HHi' * 3, 2, 1, 0, -1, 4, 0, -1, 32, 0, -1)
os.setxattr('/app', 'system.posix_acl_default', acl); os.utime('/app', (7, 7)); os.chmod('/app', 0o1500)",
    // These leave a connection that waits, and sockets that only hold each other.
    "s.accept()[0].close(); c.recv(1); c.close()
a, b = socket.socketpair(); a.bind('\\0name'); socket.send_fds(a, [b'x'], [a.fileno(), b.fileno()])",
    "c.setblocking(False); c.send(b'x' * (9 << 20))",
    "for _ in range(3000): os.mkdir('d'); os.chdir('d')
for n in range(9000): open(f'/tmp/{n}', 'w')",
];

/// Returns how many containers the seekers ran in.
async fn plant_and_seek(isolation: &str) -> usize {
    let (pool, mut containers) = (pool(isolation).await, BTreeSet::new());
    for plant in PLANTS {
        output_of(&pool, &format!("{IMPORTS}{CONNECTED}{plant}")).await.expect(plant);
        containers.insert(output_of(&pool, SEEKER).await.expect(plant));
    }
    // The seeker needs more memory than this job has had.
    let small = Limits { memory_mb: 32, ..Limits::default() };
    assert_eq!(run(&pool, "b'x' * (200 << 20)", small).await.end, End::MemoryLimit);
    containers.insert(output_of(&pool, SEEKER).await.unwrap());
    pool.close().await;
    containers.len()
}

#[tokio::test]
async fn nothing_reaches_the_next_nested_sandbox_although_the_container_stays() {
    // A container is replaced if the kernel is slow to free a sandbox's many files.
    assert!(plant_and_seek("nested").await <= PLANTS.len() / 2);
}

#[tokio::test]
async fn nothing_reaches_the_next_fresh_container() {
    assert_eq!(plant_and_seek("fresh").await, PLANTS.len() + 1);
}

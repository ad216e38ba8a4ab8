//! The standard job, a Python program with ten tests, through the whole fleet and as bare
//! processes. Both use every core, and both are checked for the right answers.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::footprint::{self, Stored};
use crate::median;
use crate::support::fleet::{Fleet, Stream};
use crate::support::{assignment, prints, submission};

const PROGRAM: &str = "print(int(input()) + int(input()))\n";
const TESTS: usize = 10;
const JOBS: usize = 200;
const LONE_JOBS: usize = 15;

pub async fn run() {
    let cores = std::thread::available_parallelism().unwrap().get();
    let bare = Bare::new();
    let mut graded = Graded::new().await;
    let mut worker = graded.fleet.worker(&[]).await;
    graded.time(2 * cores).await;

    // The floor is taken on both sides of the fleet's turn, and the faster one counts.
    let before = bare.time(JOBS / 2, cores);
    let stored_before = Stored::now(&graded.fleet).await;
    let through_fleet = graded.time(JOBS).await;
    let stored = Stored::now(&graded.fleet).await;
    let mut fleet_alone = Vec::new();
    for _ in 0..LONE_JOBS {
        fleet_alone.push(graded.time(1).await);
    }
    let peaks = [&graded.fleet.dispatcher, &worker].map(footprint::peak_mib);
    worker.process.kill().await.unwrap();
    let bare_alone = median((0..LONE_JOBS).map(|_| bare.time(1, 1)).collect());
    let floor = (JOBS / 2) as f64 / before.min(bare.time(JOBS / 2, cores)).as_secs_f64();
    let rate = JOBS as f64 / through_fleet.as_secs_f64();

    println!("\n{JOBS} jobs of {TESTS} tests, on {cores} cores; bare runs use {}\n", bare.python);
    println!("{:<24}{:>8}{:>20}", "", "jobs/s", "one job alone, ms");
    println!("{:<24}{floor:>8.2}{:>20}", "bare processes", bare_alone.as_millis());
    println!("{:<24}{rate:>8.2}{:>20}", "gradefleet, end to end", median(fleet_alone).as_millis());
    println!("\nratio to the floor: {:.2}", rate / floor);
    footprint::print(&stored_before, &stored, JOBS, peaks);
}

fn case(number: usize) -> (String, String) {
    (format!("{number}\n{}\n", 7 * number), (8 * number).to_string())
}

struct Bare {
    python: String,
    folder: tempfile::TempDir,
}

impl Bare {
    fn new() -> Self {
        // A version manager's wrapper script would lower the floor.
        let system = "/usr/bin/python3";
        let found = Command::new(if Path::new(system).exists() { system } else { "python3" })
            .args(["-c", "import sys; print(sys.executable, end='')"])
            .output()
            .expect("the floor needs python3 on this machine");
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("main.py"), PROGRAM).unwrap();
        Self { python: String::from_utf8(found.stdout).unwrap(), folder }
    }

    fn time(&self, jobs: usize, threads: usize) -> Duration {
        let (taken, started) = (AtomicUsize::new(0), Instant::now());
        std::thread::scope(|scope| {
            for _ in 0..threads {
                scope.spawn(|| {
                    while taken.fetch_add(1, Ordering::Relaxed) < jobs {
                        (0..TESTS).for_each(|number| self.run(number));
                    }
                });
            }
        });
        started.elapsed()
    }

    fn run(&self, number: usize) {
        let (input, expected) = case(number);
        let mut python = Command::new(&self.python);
        python.arg("main.py").current_dir(&self.folder).env_clear();
        let mut program = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        program.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert_eq!(program.wait_with_output().unwrap().stdout.trim_ascii(), expected.as_bytes());
    }
}

struct Graded {
    fleet: Fleet,
    results: Stream,
}

impl Graded {
    async fn new() -> Self {
        let fleet = Fleet::start_alone(&[]).await;
        let test = |(input, expected): (String, String)| {
            let mut test = prints("CMD", &expected);
            test["stdin"] = input.into();
            test
        };
        let tests = Value::from_iter((0..TESTS).map(case).map(test));
        let setup = json!({"python": {"required_files": ["main.py"]}});
        fleet.post("/configs", &assignment(tests, setup)).await;
        Self { results: fleet.stream("results").await, fleet }
    }

    /// From the first HTTP request to the last result.
    async fn time(&mut self, jobs: usize) -> Duration {
        let (body, started) = (submission(PROGRAM), Instant::now());
        let post = async |_| drop(self.fleet.post("/submissions", &body).await);
        stream::iter(0..jobs).for_each_concurrent(8, post).await;
        for _ in 0..jobs {
            assert_eq!(self.results.next().await["data"]["final_score"], 100.0);
        }
        started.elapsed()
    }
}

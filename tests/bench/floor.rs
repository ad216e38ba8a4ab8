//! Times a job's programs as bare processes with Debian's untuned tools, and with no queue, store,
//! limits or filter of system calls. This is the floor that the fleet's times are compared with.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use gradefleet_engine::shell::word;

use crate::jobs::Job;

/// This starts a shell that finds neither an image's tuning, which is reached through
/// `/usr/local/bin`, nor a version manager's wrappers.
const PLAIN_SHELL: [&str; 5] = ["env", "-i", "PATH=/usr/bin:/bin", "LC_ALL=C.UTF-8", "sh"];
/// Docker copies the image's tools into the volume, so they are read from the machine's own file
/// system and not through a storage driver.
const CONTAINER: &str = "docker run --rm --interactive --network none --log-driver none \
    --security-opt seccomp=unconfined --security-opt apparmor=unconfined \
    --volume /usr --tmpfs /tmp:exec";

/// `timed THREADS JOBS` does the jobs on each thread, and prints the nanoseconds that they took.
const TIMED: &str = r#"
cd "$(mktemp -d)" || exit
trap 'rm -r "$PWD"' EXIT
timed() (
    cd "$(mktemp -d -p .)" || exit
    started=$(date +%s%N)
    for thread in $(seq "$1"); do
        (for n in $(seq "$2"); do (job "$thread-$n") || exit; done) & all="$all $!"
    done
    for thread in $all; do wait "$thread" || exit; done
    echo $(($(date +%s%N) - started))
)
"#;

/// A shell that stays for all measurements, so that its start and its end count in none.
pub struct Floor {
    shell: Child,
    answers: BufReader<ChildStdout>,
    /// Whose tools the jobs use: the host's or the image's.
    pub place: &'static str,
    /// The least seconds that one job has taken by itself.
    pub alone_s: f64,
}

impl Floor {
    /// Chooses the host or the image, whichever runs the job faster. The host may lack the tools.
    pub fn of(job: &Job, tries: usize) -> Self {
        let image = format!("gradefleet/sandbox-{}:latest", job.language);
        let container = Vec::from_iter(CONTAINER.split(' ').chain([&*image]));
        let mut floors = vec![Self::start(job, "image", &container).expect("the bare job works")];
        floors.extend(Self::start(job, "host", &[]));
        // One slow moment must not choose the slower place, which would flatter the fleet.
        for _ in 0..tries {
            for floor in &mut floors {
                floor.alone_s = floor.time(1, 1).min(floor.alone_s);
            }
        }
        floors.into_iter().min_by(|a, b| a.alone_s.total_cmp(&b.alone_s)).unwrap()
    }

    /// Returns the seconds that all the jobs take.
    pub fn time(&mut self, threads: usize, jobs_each: usize) -> f64 {
        self.ask(&format!("timed {threads} {jobs_each}")).expect("the bare programs succeed") / 1e9
    }

    /// Returns `None` unless a first job gets the score that the fleet gives it.
    fn start(job: &Job, place: &'static str, prefix: &[&str]) -> Option<Self> {
        let words = [prefix, &PLAIN_SHELL].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        if prefix.is_empty() {
            // The host's complaints about tools that it lacks are expected.
            command.stderr(Stdio::null());
        }
        let mut shell = command.spawn().ok()?;
        let answers = BufReader::new(shell.stdout.take()?);
        let mut floor = Self { shell, answers, place, alone_s: f64::INFINITY };
        let score = floor.ask(&format!("{TIMED}{}score", script_for(job)))?;
        (score == job.score()).then_some(floor)
    }

    /// Runs commands of which the last prints a number, and returns that unless the command fails.
    fn ask(&mut self, commands: &str) -> Option<f64> {
        writeln!(self.shell.stdin.as_mut()?, "{commands} </dev/null || echo failed").ok()?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer).ok()?;
        answer.trim().parse().ok()
    }
}

impl Drop for Floor {
    /// Waiting closes the shell's input, which ends it.
    fn drop(&mut self) {
        let _ = self.shell.wait();
    }
}

/// Writes the inputs, and defines `job FOLDER` and `score`. Only `score` compares the outputs, so the
/// floor is not charged for that.
fn script_for(job: &Job) -> String {
    let write = |name: &str, text: &str| format!("printf %s {} >{}", word(text), word(name));
    let mut steps = vec!["mkdir $1 && cd $1".to_owned()];
    steps.extend(job.files().iter().map(|(name, text)| write(name, text)));
    steps.extend(job.compile.map(str::to_owned));
    let (mut inputs, mut checks) = (Vec::new(), Vec::new());
    for (number, run) in job.runs().iter().enumerate() {
        inputs.push(write(&format!("{number}.in"), &run.input));
        steps.push(format!("{} <\"$inputs/{number}.in\" >{number}.out", job.run));
        let is_right = |text: &str| format!("[ \"$(cat {number}.out)\" = {} ]", word(text));
        let check = run.expected.as_deref().map(str::trim_end).map_or("true".into(), is_right);
        checks.push(format!("{check} && passed=$((passed + 1))"));
    }
    let count = checks.len();
    let (inputs, steps, checks) = (inputs.join("\n"), steps.join(" &&\n"), checks.join("\n"));
    format!(
        "inputs=$PWD
        {inputs}
        job() {{ {steps}; }}
        score() (
            job first || exit
            {checks}
            echo $((100 * passed / {count}))
        )
        "
    )
}

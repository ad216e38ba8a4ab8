//! Times a job's programs as bare processes, with no queue, store, limits or filter of system
//! calls. This is the floor that the fleet's times are compared with.

use std::process::Command;

use crate::jobs::Job;

const TRIALS: usize = 5;

/// This script takes the number of threads, the jobs for each, the file's name and text, and the
/// commands to compile and to run. It times itself, so that its own start does not count.
const BARE: &str = r#"
job() {
    mkdir "$1" && cd "$1" && printf %s "$program" > "$file" && $compile || exit
    for n in 0 1 2 3 4 5 6 7 8 9; do
        $run < ../$n.in > out && { read -r said < out; [ "$said" = $((8 * n)) ]; } || exit
    done
    cd ..
}
threads=$1 jobs=$2 file=$3 program=$4 compile=$5 run=$6
cd "$(mktemp -d)" && trap 'rm -r "$PWD"' EXIT || exit
for n in 0 1 2 3 4 5 6 7 8 9; do printf '%s\n' $n $((7 * n)) > $n.in; done
(job warm) || exit
started=$(date +%s%N)
for thread in $(seq "$threads"); do
    (for n in $(seq "$jobs"); do job $thread-$n; done) & all="$all $!"
done
for thread in $all; do wait "$thread" || exit; done
echo $(($(date +%s%N) - started))
"#;

pub struct Floor<'a> {
    job: &'a Job,
    /// Whether the jobs use this machine's own tools. If not, they all run in one container of the
    /// sandbox's image.
    pub is_on_host: bool,
    user_in_container: &'static str,
}

impl<'a> Floor<'a> {
    /// Chooses the host or the image, whichever runs the job faster.
    pub fn of(job: &'a Job) -> Self {
        let [host, image] =
            [true, false].map(|is_on_host| Self { job, is_on_host, user_in_container: "root" });
        let jobs = job.round.div_ceil(10);
        // One slow moment must not choose the slower place, which would flatter the fleet.
        let (mut on_host, mut in_image) = (f64::INFINITY, f64::INFINITY);
        for _ in 0..TRIALS {
            on_host = host.try_time(1, jobs).map_or(on_host, |time| time.min(on_host));
            in_image = image.time(1, jobs).min(in_image);
        }
        if on_host < in_image { host } else { image }
    }

    /// Runs the job in a container as a user other than root. That shows what Docker's storage
    /// costs before a grader does anything.
    pub fn in_container(job: &'a Job) -> Self {
        Self { job, is_on_host: false, user_in_container: "nobody" }
    }

    /// Returns the seconds that all the jobs take.
    pub fn time(&self, threads: usize, jobs_each: usize) -> f64 {
        self.try_time(threads, jobs_each).expect("the bare programs give the right answers")
    }

    fn try_time(&self, threads: usize, jobs_each: usize) -> Option<f64> {
        let Job { language, file, program, compile, run, .. } = *self.job;
        // A version manager's wrapper script would lower the floor.
        let place = match self.is_on_host {
            true => "env -i PATH=/usr/bin:/bin".to_owned(),
            false => format!(
                "docker run --rm --network none --security-opt seccomp=unconfined --tmpfs /tmp:exec \
                 --user {} gradefleet/sandbox-{language}:latest",
                self.user_in_container
            ),
        };
        let mut words = place.split(' ');
        let ended = Command::new(words.next()?)
            .args(words)
            .args(["sh", "-c", BARE, "bare", &threads.to_string(), &jobs_each.to_string()])
            .args([file, program, compile.unwrap_or(":"), run])
            .output()
            .ok()?;
        Some(String::from_utf8_lossy(&ended.stdout).trim().parse::<f64>().ok()? / 1e9)
    }
}

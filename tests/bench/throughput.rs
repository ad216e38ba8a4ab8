//! Measures a job through the whole fleet, compared with the same work as bare processes.

use std::time::Duration;

use crate::floor::Floor;
use crate::footprint::{self, ProcessorTime, Stored};
use crate::jobs::{self, Job};
use crate::load::Load;
use crate::spread::Spread;
use crate::support::service::Service;

const MAX_WARM_UP_JOBS_A_CORE: usize = 8;
/// This pause is long enough for a container to be removed and another to be started.
pub const IDLE: Duration = Duration::from_secs(1);

/// How much is measured.
pub struct Plan {
    /// Each isolation with its number of rounds.
    isolations: [(&'static str, usize); 2],
    /// A fleet's round must be long, because cores are idle as it begins and ends.
    fleet_round: Length,
    /// This can be short, since bare processes start at once and each core gets as many jobs.
    bare_round: Length,
    lone_jobs: usize,
    /// The host's tools and the image's are each tried this often.
    floor_tries: usize,
}

impl Plan {
    pub const FULL: Self = Self {
        isolations: [("nested", 5), ("fresh", 3)],
        fleet_round: Length { seconds: 8.0, least_jobs_a_core: 4 },
        bare_round: Length { seconds: 1.5, least_jobs_a_core: 1 },
        lone_jobs: 9,
        floor_tries: 3,
    };
    /// This only shows that the benchmark works.
    pub const TRIAL: Self = Self {
        isolations: [("nested", 1), ("fresh", 1)],
        fleet_round: Length { seconds: 0.0, least_jobs_a_core: 1 },
        bare_round: Length { seconds: 0.0, least_jobs_a_core: 1 },
        lone_jobs: 1,
        floor_tries: 1,
    };
}

struct Length {
    seconds: f64,
    least_jobs_a_core: usize,
}

impl Length {
    /// Returns how many jobs each core gets, if one takes it `job_s` seconds.
    fn jobs_a_core(&self, job_s: f64) -> usize {
        ((self.seconds / job_s).round() as usize).max(self.least_jobs_a_core)
    }
}

pub async fn run(job: &Job, plan: &Plan) {
    let cores = std::thread::available_parallelism().unwrap().get();
    let mut bare = Floor::of(job, plan.floor_tries);
    println!(
        "\n{} on {cores} cores; one bare job takes {:.0} ms with the {}'s untuned tools",
        job.name,
        1000.0 * bare.alone_s,
        bare.place
    );
    println!(
        "{:<16}{:>12}{:>26}{:>26}{:>22}",
        "", "rounds", "jobs/s", "bare jobs/s", "times the bare rate"
    );
    let is_standard = job.name == jobs::ALL[0].name;
    let mut fleets = Vec::from(plan.isolations.map(|(isolation, rounds)| (isolation, rounds, 1)));
    // This shows how much is lost while a slot waits for the servers between two jobs.
    fleets.extend(is_standard.then_some((fleets[0].0, fleets[0].1, 2)));
    for (isolation, rounds, slots_a_core) in fleets {
        let mut load = Load::new(&job.assignment(), &[("SANDBOX__ISOLATION", isolation)]).await;
        let slots = (slots_a_core * cores).to_string();
        let mut worker = load.fleet.worker(&[("WORKER__SLOTS", &slots)]).await;
        let mut comparison =
            Comparison { job, plan, cores, bare: &mut bare, load: &mut load, worker: &worker };
        comparison.throughput(&format!("{isolation}, {slots} slots"), rounds).await;
        if is_standard && slots_a_core == 1 {
            comparison.alone().await;
        }
        worker.process.kill().await.unwrap();
    }
}

/// One job on one fleet, with the bare processes beside it.
struct Comparison<'a> {
    job: &'a Job,
    plan: &'a Plan,
    cores: usize,
    bare: &'a mut Floor,
    load: &'a mut Load,
    worker: &'a Service,
}

impl Comparison<'_> {
    async fn throughput(&mut self, fleet: &str, rounds: usize) {
        let jobs = self.warm_up().await;
        let (stored, mut spent) = (Stored::now(&self.load.fleet).await, ProcessorTime::default());
        let (mut rates, mut bare_rates) = (Vec::new(), vec![self.bare_rate().await]);
        for _ in 0..rounds {
            let before = ProcessorTime::now(&self.load.fleet, self.worker);
            rates.push(jobs as f64 / self.load.time_class(self.job, jobs).await);
            spent.add_since(&before, &self.load.fleet, self.worker);
            bare_rates.push(self.bare_rate().await);
        }
        // A shared machine's speed drifts, so a round is compared with the bare ones on both sides.
        let floors = bare_rates.windows(2).map(|sides| sides[0].midpoint(sides[1]));
        let ratios = Spread::from_iter(rates.iter().zip(floors).map(|(rate, floor)| rate / floor));
        println!(
            "{fleet:<16}{:>12}{:26}{:26}{ratios:22}",
            format!("{rounds} of {jobs}"),
            Spread::from_iter(rates),
            Spread::from_iter(bare_rates),
        );
        let (fleet, jobs) = (&self.load.fleet, rounds * jobs);
        println!("  processor ms a job: {}", spent.for_each_of(jobs));
        println!("  a job: {}", Stored::now(fleet).await.since(&stored, jobs));
        println!("  peak MiB: {}", footprint::memory("VmHWM", fleet, self.worker));
    }

    /// Grades the first jobs, and returns how many make a round.
    async fn warm_up(&mut self) -> usize {
        // The very first jobs wait for their containers.
        self.load.time_class(self.job, self.cores).await;
        let each = self.plan.bare_round.jobs_a_core(self.bare.alone_s).min(MAX_WARM_UP_JOBS_A_CORE);
        let job_s = self.load.time_class(self.job, self.cores * each).await / each as f64;
        self.cores * self.plan.fleet_round.jobs_a_core(job_s)
    }

    async fn bare_rate(&mut self) -> f64 {
        // What the fleet does after its last result must not slow the floor.
        tokio::time::sleep(IDLE).await;
        let each = self.plan.bare_round.jobs_a_core(self.bare.alone_s);
        (self.cores * each) as f64 / self.bare.time(self.cores, each)
    }

    async fn alone(&mut self) {
        let mut ratios = Vec::new();
        for _ in 0..self.plan.lone_jobs {
            tokio::time::sleep(IDLE).await;
            let bare_s = self.bare.time(1, 1);
            // Both begin on a machine at rest.
            tokio::time::sleep(IDLE / 4).await;
            ratios.push(self.load.time_class(self.job, 1).await / bare_s);
        }
        println!("  one job on an idle fleet, times bare: {}", Spread::from_iter(ratios));
    }
}

//! The Prometheus counters and histograms of what this worker has done since it started.

use std::time::Duration;

use gradefleet_engine::pipeline::Progress;
use gradefleet_engine::results::{Fault, Outcome, Verdict};
use gradefleet_fleet::request::Lane;
use gradefleet_fleet::store::Lease;
use gradefleet_fleet::telemetry::metrics::Scrape;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;

const SECONDS: [f64; 16] =
    [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30., 60., 180., 600., 1800.];
const NO_FAULT: &str = "none";

type Labelled<M> = Family<[(&'static str, &'static str); 1], M>;

pub(crate) struct Metrics {
    steps: Labelled<Histogram>,
    waits: Labelled<Histogram>,
    results: Labelled<Counter>,
    verdicts: Labelled<Counter>,
    retries: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let durations = || Labelled::<Histogram>::new_with_constructor(|| Histogram::new(SECONDS));
        let faults = Fault::ALL.map(Fault::name).into_iter().chain([NO_FAULT]);
        Self {
            steps: durations(),
            waits: starting_at_zero(durations(), "lane", Lane::ALL.map(Lane::name)),
            results: starting_at_zero(Family::default(), "fault", faults),
            verdicts: starting_at_zero(
                Family::default(),
                "verdict",
                Verdict::ALL.map(Verdict::name),
            ),
            retries: Counter::default(),
        }
    }

    pub fn attempt_started(&self, lease: &Lease) {
        if lease.run.attempt > 1 {
            self.retries.inc();
        } else {
            let lane = [("lane", lease.run.route.lane.name())];
            self.waits.get_or_create(&lane).observe(lease.waited.as_secs_f64());
        }
    }

    pub fn progressed(&self, progress: &Progress) {
        if let Progress::StepFinished(step) = progress {
            let seconds = Duration::from_millis(step.duration_ms).as_secs_f64();
            self.steps.get_or_create(&[("step", step.name.name())]).observe(seconds);
        }
    }

    /// Verdicts are counted here, so that an attempt which is repeated does not count twice.
    pub fn committed(&self, outcome: &Outcome) {
        self.results.get_or_create(&[("fault", outcome.fault.map_or(NO_FAULT, Fault::name))]).inc();
        for test in outcome.result_tree.iter().flat_map(|tree| tree.tests()) {
            let mut names = Verdict::ALL.into_iter().map(Verdict::name);
            if let Some(name) = names.find(|&name| Some(name) == test.verdict()) {
                self.verdicts.get_or_create(&[("verdict", name)]).inc();
            }
        }
    }

    pub fn describe(&self, scrape: &mut Scrape) {
        scrape.add("step_duration_seconds", "How long steps took", &self.steps);
        scrape.add("wait_seconds", "From acceptance to the first attempt", &self.waits);
        scrape.add("results", "Results, by whose fault a failure was", &self.results);
        scrape.add("verdicts", "Tests that ran a program, in those results", &self.verdicts);
        scrape.add("retries", "Attempts after a submission's first", &self.retries);
    }
}

/// Creates each series at zero, because Prometheus sees no increase in one that begins at one.
fn starting_at_zero<M>(
    family: Labelled<M>,
    label: &'static str,
    values: impl IntoIterator<Item = &'static str>,
) -> Labelled<M> {
    values.into_iter().for_each(|value| drop(family.get_or_create(&[(label, value)])));
    family
}

//! Injects faults in a seeded order during a burst, and then audits every accepted submission.
//! `TEST_SEED` picks another order.

mod audit;
mod cluster;
mod data_loss;
mod injection;
mod peers;
mod trails;
mod work;

use std::time::Instant;

use self::cluster::Cluster;
use self::injection::Fault;
use crate::probes::is_soak;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn without_a_database_every_accepted_submission_gets_its_one_right_result() {
    let burst = if is_soak() { 15 } else { 3 };
    survive(Cluster::without_database().await, Fault::in_any_fleet(), burst).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn with_a_database_every_accepted_submission_gets_its_one_right_result() {
    let (faults, burst) = if is_soak() {
        ([Fault::in_any_fleet(), Fault::WITH_DATABASE.repeat(3)].concat(), 15)
    } else {
        ([&Fault::HANDLED_BY_RECORD[..], &Fault::WITH_DATABASE].concat(), 3)
    };
    survive(Cluster::with_database().await, faults, burst).await;
}

async fn survive(mut cluster: Cluster, mut faults: Vec<Fault>, burst: usize) {
    let (seed, started) = (cluster.rng.get_seed(), Instant::now());
    cluster.rng.shuffle(&mut faults);
    // RabbitMQ 3.10 never elects a leader for a queue that was seconds old when it was killed,
    // so the longest fault goes first.
    let longest = faults.iter().position(|fault| matches!(fault, Fault::Poison));
    faults.swap(0, longest.unwrap_or(0));

    for &fault in &faults {
        let (elapsed, submissions) = (started.elapsed(), cluster.accepted.len());
        eprintln!("seed {seed}, after {elapsed:.0?} and {submissions} submissions: {fault:?}");
        cluster.burst(burst).await;
        cluster.inject(fault).await;
        cluster.settle(burst).await;
    }
    cluster.settle(0).await;
    let (submissions, gaps) = (cluster.accepted.len(), cluster.results.gaps);
    let retried = cluster.audit().await;
    eprintln!(
        "{} faults in {:.0?}; {submissions} submissions, of which {retried} took more than one \
         attempt; {gaps} gaps in the results stream",
        faults.len(),
        started.elapsed()
    );
}

//! Injects faults in a seeded order during a burst, and then audits every accepted submission.
//! `TEST_SEED` picks another order.

mod audit;
mod cluster;
mod injection;
mod work;

use self::cluster::Cluster;
use self::injection::Fault;
use crate::probes::is_soak;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_accepted_submission_gets_its_one_right_result_whatever_breaks() {
    let seed = std::env::var("TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let (rounds, burst) = if is_soak() { (3, 27) } else { (1, 3) };
    let mut cluster = Cluster::start(seed).await;
    let mut faults = Fault::all().repeat(rounds);
    cluster.rng.shuffle(&mut faults);
    // RabbitMQ 3.10 never elects a leader for a queue that was seconds old when it was killed,
    // so the longest fault goes first.
    let longest = faults.iter().position(|fault| matches!(fault, Fault::Poison)).unwrap();
    faults.swap(0, longest);

    for &fault in &faults {
        eprintln!("seed {seed}, after {} submissions: {fault:?}", cluster.accepted.len());
        cluster.burst(burst).await;
        cluster.inject(fault).await;
        cluster.settle(burst).await;
    }
    cluster.settle(0).await;
    let submissions = cluster.accepted.len();
    let retried = cluster.audit().await;
    eprintln!(
        "{} faults; {submissions} submissions, of which {retried} took more than one attempt",
        faults.len()
    );
}

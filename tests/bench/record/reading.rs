//! Times the same lists, statistics and gradebook on a small record and on a large one.

use std::time::Instant;

use serde_json::Value;

use super::fill::fleet_with;
use crate::spread::Spread;
use crate::support::fleet::Fleet;
use crate::support::service::gradefleet;

const SMALL: i64 = 10_000;
const STUDENTS: usize = 1000;
const READS: usize = 31;
const EXPORTS: usize = 3;

/// Each list with the length of its page, which is the same in both records. `{newest}` is the
/// latest assignment, and `task-0` is the oldest.
const LISTS: [(&str, usize); 17] = [
    ("/submissions", 100),
    ("/submissions?before=500", 100),
    ("/submissions?assignment={newest}", 100),
    ("/submissions?assignment=task-0", 100),
    ("/submissions?assignment=task-0&before=500", 100),
    ("/submissions?user=user-0&limit=5", 5),
    ("/submissions?status=completed", 100),
    ("/submissions?status=failed", 100),
    ("/submissions?status=pending", 0),
    ("/submissions?assignment=task-0&status=failed", 100),
    ("/submissions?assignment=task-0&user=user-0", 5),
    ("/submissions?user=user-0&status=completed&limit=4", 4),
    ("/submissions?assignment=task-0&user=user-0&status=completed&limit=4", 4),
    ("/submissions/user/user-0?limit=5", 5),
    ("/configs?limit=2", 2),
    ("/assignments/task-0/regrades", 1),
    ("/results?after=0&limit=20", 20),
];

pub async fn run(real: &Fleet, large: i64) {
    let started = Instant::now();
    let records = [(SMALL, fleet_with(SMALL, real).await), (large, fleet_with(large, real).await)];
    println!("\nRecords of {SMALL} and {large} submissions, filled in {:.0?}", started.elapsed());
    println!("{:<70}{:>10}{:>10}{:>8}", "median ms", SMALL, large, "ratio");

    for (list, rows) in LISTS {
        compare(list, READS, &records, async |stored, fleet| {
            let path = list.replace("{newest}", &format!("task-{}", stored / 5000 - 1));
            assert_eq!(length(&fleet.get(&path).await), rows, "{path}");
        })
        .await;
    }
    // A dispatcher keeps statistics for a while, so only the first reading does the work.
    compare("statistics of 1,000 students, read once", 1, &records, async |_, fleet| {
        let statistics = fleet.get("/assignments/task-0/statistics").await;
        assert_eq!(statistics["with_tests"], STUDENTS);
    })
    .await;
    compare("gradefleet export, of 1,000 students", EXPORTS, &records, async |_, fleet| {
        let mut export = gradefleet();
        export.args(["export", "task-0"]).env("GRADEFLEET_URL", &fleet.api);
        let ended = export.output().await.unwrap();
        assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
        assert_eq!(String::from_utf8(ended.stdout).unwrap().lines().count(), 1 + STUDENTS);
    })
    .await;
}

/// Prints one row. The two records take turns, because a shared machine's speed drifts.
async fn compare(
    name: &str,
    times: usize,
    records: &[(i64, Fleet); 2],
    read: impl AsyncFn(i64, &Fleet),
) {
    let mut milliseconds = [Vec::new(), Vec::new()];
    for _ in 0..times {
        for ((stored, fleet), measured) in records.iter().zip(&mut milliseconds) {
            let started = Instant::now();
            read(*stored, fleet).await;
            measured.push(started.elapsed().as_secs_f64() * 1000.0);
        }
    }
    let [small, large] = milliseconds.map(|measured| Spread::from_iter(measured).median());
    println!("{name:<70}{small:>10.1}{large:>10.1}{:>8.2}", large / small);
}

fn length(page: &Value) -> usize {
    [page, &page["submissions"], &page["results"]]
        .into_iter()
        .find_map(Value::as_array)
        .unwrap()
        .len()
}

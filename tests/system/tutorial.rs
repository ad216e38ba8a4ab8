//! Runs the tutorial word for word.

use crate::probes::manual::run_console_blocks;
use crate::support::fleet::Fleet;

#[tokio::test]
async fn the_tutorial_prints_what_it_says() {
    let fleet = Fleet::start(&[("AUTH__STAFF_TOKENS", "staff")]).await;
    let _worker = fleet.worker(&[]).await;
    let environment = fleet.environment(&[("URL", &fleet.api), ("TOKEN", "staff")]);
    let (dir, steps) =
        run_console_blocks(include_str!("../../docs/instructor/tutorial.md"), &environment).await;
    assert!(steps >= 10);
    assert!(dir.read("feedback/third_103.md").contains("Final score: 75.00"));
}

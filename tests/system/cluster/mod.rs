//! Tests the packed chart on a real Kubernetes node. `make test-cluster` runs these, one at a time.
//!
//! They print the times that the manual gives, and assert none.

mod class;
mod release;

use std::time::Instant;

use serde_json::{Value, json};

use self::class::Class;
use self::release::{REGISTRY, Release};
use crate::helm::RELEASED_CHART;
use crate::probes::manual::{BACKUP, KUBERNETES, commands};
use crate::support::server_variable;

const BURST: usize = 120;

/// Runs the manual's steps under a heading, with its functions for Kubernetes.
async fn follow(release: &Release, heading: &str) {
    release.run(&[commands(BACKUP, "On Kubernetes"), commands(BACKUP, heading)].concat()).await;
}

async fn remove_all(release: &Release, chart: &str, values: &Value) {
    let mut stopped = values.clone();
    (stopped["dispatcher"]["replicas"], stopped["worker"]["replicas"]) = (0.into(), 0.into());
    release.run("helm uninstall grader --wait; kubectl delete persistentvolumeclaims --all").await;
    release.helm("install", chart, stopped).await;
    release.settle().await;
}

#[tokio::test]
#[ignore = "it needs the node of `make test-cluster`"]
async fn a_new_fleet_scales_quickly_outlasts_the_loss_of_each_pod_and_is_restored() {
    let (release, chart) = (Release::new().await, server_variable("TEST_CHART"));
    let (started, values) = (Instant::now(), json!({}));
    release.helm("install", &chart, values.clone()).await;
    release.settle().await;
    release.run("helm test grader --logs").await;
    println!("From the installation to the first grade: {:.0?}", started.elapsed());
    let mut class = Class::new(release.api().await).await;

    time_scaling(&release, &class).await;
    for (component, how) in [
        ("worker", ""),
        ("worker", "--force --grace-period 0"),
        ("docker", ""),
        ("dispatcher", "--force --grace-period 0"),
        ("rabbitmq", ""),
        ("redis", ""),
        ("postgresql", ""),
    ] {
        let first = format!("$(kubectl get pods $(of {component}) --output name | head -n 1)");
        let delete = async {
            release.run(&format!("kubectl delete {first} {how}")).await;
            release.settle().await;
        };
        class.through(delete).await;
    }
    class.through(release.scale_workers(1)).await;
    class.through(change_passwords(&release)).await;
    let times = class.audit().await;
    class.audit_results().await;
    println!("{} submissions were each graded once, and rightly", class.size());

    follow(&release, "Back up").await;
    remove_all(&release, &chart, &values).await;
    follow(&release, "Restore").await;
    release.helm("upgrade", &chart, values).await;
    class.api = release.api().await;
    assert_eq!(class.audit().await, times);
    class.hand_in(2).await;
    class.audit().await;
}

async fn time_scaling(release: &Release, class: &Class) {
    for replicas in [1, 1, 1, 4] {
        release.scale_workers(0).await;
        release.run("kubectl wait pods $(of worker) --for delete --timeout 5m").await;
        let (first, started) = (class.size(), Instant::now());
        let burst = if replicas == 1 { 1 } else { BURST };
        tokio::join!(class.hand_in(1), release.scale_workers(replicas));
        let until_first = async {
            class.result_of(first).await;
            started.elapsed()
        };
        let (to_first, ()) = tokio::join!(until_first, class.hand_in(burst - 1));
        for student in first..class.size() {
            class.result_of(student).await;
        }
        let to_last = started.elapsed();
        println!(
            "{burst} jobs, {replicas} new pods: first grade after {to_first:.1?}, last after {to_last:.1?}"
        );
        let log = release.run("kubectl logs $(of worker) --tail -1").await;
        assert!(
            log.contains("ready for work") && !log.contains("Pulling") && !log.contains("Building"),
            "{log}"
        );
    }
    class.through(release.scale_workers(2)).await;
}

async fn change_passwords(release: &Release) {
    let patch = r#"--patch '{"stringData": {"password": "another"}}'"#;
    release
        .run(&format!(
            "kubectl patch secret grader-gradefleet-{{rabbitmq,redis,postgresql}} {patch}"
        ))
        .await;
    release.run(commands(KUBERNETES, "Changing a password")).await;
    release.settle().await;
}

#[tokio::test]
#[ignore = "it needs the node of `make test-cluster`"]
async fn the_released_chart_is_upgraded_with_its_data_and_its_redis_is_restored() {
    let (release, chart) = (Release::new().await, server_variable("TEST_CHART"));
    // Its sidecars fetch their images anew, so one small image serves for all.
    let image = format!("{REGISTRY}/sandbox-python:{}", env!("CARGO_PKG_VERSION"));
    let images = Value::from_iter(["python", "node", "java", "cpp", "c"].map(|it| (it, &*image)));
    let mut values = json!({"settings": {"sandbox": {"images": images}}});
    release.helm("install", RELEASED_CHART, values.clone()).await;
    release.settle().await;
    let mut class = Class::new(release.api().await).await;
    class.hand_in(5).await;
    let before = class.audit().await;

    let upgrade = async {
        release.helm("upgrade", &chart, values.clone()).await;
        release.settle().await;
    };
    class.through(upgrade).await;
    let times = class.audit().await;
    assert_eq!(times[..before.len()], before);

    follow(&release, "Back up Redis").await;
    values["postgresql"] = json!({"mode": "none"});
    remove_all(&release, &chart, &values).await;
    follow(&release, "Restore Redis").await;
    release.run("kubectl delete pod grader-gradefleet-redis-0").await;
    release.helm("upgrade", &chart, values).await;
    class.api = release.api().await;
    assert_eq!(class.audit().await, times);
    class.hand_in(2).await;
    class.audit().await;
    assert!(class.result_of(class.size() - 1).await["id"].as_u64() > Some(1_000_000));
}

#[tokio::test]
#[ignore = "it needs the node of `make test-cluster`"]
async fn a_fleet_that_is_rendered_and_applied_gets_its_passwords_in_the_cluster() {
    let (release, chart) = (Release::new().await, server_variable("TEST_CHART"));
    let values = json!({"worker": {"replicas": 0}, "dispatcher": {"replicas": 1}});
    let manifests = release.helm("template --namespace grader", &chart, values).await;
    let file = crate::helm::file_with(&manifests);
    let apply = format!("kubectl apply --filename {}", file.path().display());
    release.run(&apply).await;
    release.settle().await;
    let api = release.api().await;
    release.run(&format!("kubectl delete jobs --all; {apply}; kubectl wait jobs --all --for condition=Complete --timeout 5m")).await;
    assert_eq!(release.api().await.token, api.token);
    Class::new(api).await.hand_in(1).await;
}

//! Tests what the chart requests, how it scales, and which sizes it warns of.

use gradefleet_engine::limits::Ceilings;
use serde_json::{Value, json};

use super::{CHART, RELEASE, Rendered, file_with, items, text};
use crate::probes::deploy::{printed, tool};

#[tokio::test]
async fn requests_follow_the_settings_unless_they_are_given() {
    let settings =
        "settings: {sandbox: {cpus: 1.5}, limits: {max_memory_mb: 2048}, http: {memory_mb: 400}}";
    let given = "worker: {docker: {sidecar: {requestsPerSlot: {milliCpu: 100}}}}\n\
        dispatcher: {resources: {requests: {memory: 128Mi}}}";
    let limited = "worker: {docker: {sidecar: {resources: {limits: {cpu: 1.5, memory: 1.5Gi}}}}}";
    for (values, expected) in [
        ("", ["2000m", "1664Mi", "640Mi"]),
        (settings, ["3000m", "4736Mi", "800Mi"]),
        (given, ["200m", "1664Mi", "128Mi"]),
        ("dispatcher: {resources: {limits: {memory: 0.5Gi}}}", ["2000m", "1664Mi", "512Mi"]),
        (limited, ["1500m", "1536Mi", "640Mi"]),
    ] {
        let chart = Rendered::with(values).await;
        let requests = |name, list| {
            &chart.get("Deployment", name)["spec"]["template"]["spec"][list][0]["resources"]["requests"]
        };
        let (sidecar, dispatcher) =
            (requests("worker", "initContainers"), requests("dispatcher", "containers"));
        assert_eq!(
            [&sidecar["cpu"], &sidecar["memory"], &dispatcher["memory"]].map(text),
            expected
        );
    }
}

#[tokio::test]
async fn pools_that_share_a_lane_each_scale_for_half_of_it() {
    let values = "
      autoscaling: {keda: {enabled: true, jobsPerSlot: 5}}
      workerPools: {quick: {lanes: [interactive]}, both: {}}";
    let chart = Rendered::with(values).await;
    let targets = |name| {
        let target = |it: &Value| json!([it["metadata"]["queueName"], it["metadata"]["value"]]);
        Value::from_iter(
            items(&chart.get("ScaledObject", name)["spec"]["triggers"]).iter().map(target),
        )
    };
    let shared = json!([r"^gradefleet\.(interactive)$", "20"]);
    assert_eq!(targets("worker-quick"), json!([shared]));
    assert_eq!(targets("worker-both"), json!([[r"^gradefleet\.(bulk)$", "10"], shared]));
}

#[tokio::test]
async fn the_notes_warn_of_what_is_too_short_or_too_small() {
    let notes = async |values: &str| {
        let (mut helm, values) = (tool("helm"), file_with(values));
        helm.args(["install", RELEASE, CHART, "--dry-run=client", "--values"]).arg(values.path());
        printed(&mut helm).await.split_once("\nNOTES:").unwrap().1.to_owned()
    };
    let usual = notes("").await;
    assert!(
        !usual.contains("Warning")
            && usual.contains("enforce=privileged")
            && usual.contains("uninstall` keeps")
    );
    let job_s = Ceilings { submission_s: 700, ..Ceilings::default() }.job_time().as_secs();
    for (values, warning) in [
        ("settings: {limits: {submission_s: 700}}", &*format!("A job may take {job_s} seconds")),
        ("dispatcher: {terminationGracePeriodSeconds: 30}", "may cut off requests"),
        ("settings: {http: {memory_mb: 600}}", "can use 1200 MiB"),
        ("redis: {resources: {limits: {memory: 8Gi}}}", "redis may write 12288 MiB"),
        ("rabbitmq: {storage: {size: 500M}}", "rabbitmq.storage.size is 500M"),
    ] {
        let notes = notes(values).await;
        assert!(notes.contains(warning), "{notes}");
    }
}

#[tokio::test]
async fn the_examples_ingress_lets_the_largest_upload_through() {
    let rendered = Rendered::with(&super::example("production")).await;
    let annotations = &rendered.all("Ingress").next().unwrap()["metadata"]["annotations"];
    let largest = gradefleet_fleet::settings::Settings::default().assets.max_mb;
    assert_eq!(annotations["nginx.ingress.kubernetes.io/proxy-body-size"], format!("{largest}m"));
}

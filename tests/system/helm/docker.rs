//! Tests where the chart runs Docker.

use serde_json::{Value, json};

use super::api_server::{ApiServer, Release};
use super::{CHART, RELEASE, RELEASED_CHART, Rendered, items, selects, template};

#[tokio::test]
async fn a_nodes_docker_is_wherever_its_workers_may_be_and_they_hold_the_room_for_sandboxes() {
    let values = "
      worker:
        docker: {placement: node, sidecar: {extraVolumeMounts: [{name: ca, mountPath: /ca}]}}
        resources: {requests: {cpu: 0.25}, limits: {cpu: 1}}
        nodeSelector: {work: grading}
        extraVolumes: [{name: ca, configMap: {name: ca}}, {name: cache, emptyDir: {}}]";
    let chart = Rendered::with(values).await;
    let [docker, worker] = [("DaemonSet", "docker"), ("Deployment", "worker")]
        .map(|(kind, name)| &chart.get(kind, name)["spec"]["template"]);
    let (its, workers) = (&docker["spec"], &worker["spec"]);

    assert_eq!(its["nodeSelector"], json!({"work": "grading"}));
    let names = Value::from_iter(items(&its["volumes"]).iter().map(|it| it["name"].clone()));
    assert_eq!(names, json!(["docker-socket", "docker-data", "ca"]));
    assert!(items(&workers["volumes"]).contains(&its["volumes"][0]));
    assert!(workers["initContainers"].is_null());
    assert_eq!(
        workers["containers"][0]["resources"],
        json!({"requests": {"cpu": "2250m", "memory": "1920Mi"}, "limits": {"cpu": "3000m", "memory": "3712Mi"}})
    );

    let policy = &chart.get("NetworkPolicy", "docker")["spec"];
    assert!(selects(&policy["podSelector"]["matchLabels"], &docker["metadata"]["labels"]));
    assert!(policy["ingress"].is_null());
    assert_eq!(policy["egress"][1]["ports"], json!([{"port": 80}, {"port": 443}]));

    let boxed = "worker: {runtimeClassName: sysbox-runc, docker: {placement: node}}";
    assert!(template(RELEASE, boxed).await.unwrap_err().contains("placement is node"));
}

pub async fn a_new_release_has_docker_on_its_nodes_and_an_earlier_one_keeps_its_sidecars(
    server: &ApiServer,
) {
    let pools = "workerPools: {default: {}, boxed: {runtimeClassName: sysbox-runc}, \
        moved: {docker: {placement: node}}}";
    for (name, first_chart, has_sidecar) in
        [("new", CHART, false), ("earlier", RELEASED_CHART, true)]
    {
        let release = Release { server, name };
        release.helm("install", first_chart, "").await.unwrap();
        // The second upgrade finds the Docker of the pool that has moved.
        for _ in 0..2 {
            release.helm("upgrade", CHART, pools).await.unwrap();
        }
        for (pool, expected) in [("worker", has_sidecar), ("worker-boxed", true)] {
            let pod = &release.get("deployment", pool).await["spec"]["template"]["spec"];
            assert_eq!(pod["initContainers"].is_array(), expected, "{name}, {pool}");
        }
    }
}

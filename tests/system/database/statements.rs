//! Counts the statements that a job costs PostgreSQL.

use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Acceptance, Claim, Store};

use crate::probes::postgres::OwnPostgres;
use crate::records::fixtures::{Request, scored};
use crate::support::fleet::Fleet;
use crate::support::server_variable;

#[tokio::test]
async fn a_new_request_and_its_result_take_one_statement_each() {
    let _turn = Fleet::share_servers().await;
    let postgres = OwnPostgres::start("-c shared_preload_libraries=pg_stat_statements").await;
    postgres.sql("CREATE EXTENSION pg_stat_statements").await;
    let variables = [
        ("GRADEFLEET_NAMESPACE".into(), Fleet::new_namespace()),
        ("GRADEFLEET_REDIS__URL".into(), server_variable("GRADEFLEET_REDIS__URL")),
        ("GRADEFLEET_DATABASE__URL".into(), postgres.url_of("postgres", "postgres")),
    ];
    let store = Store::new(&Settings::from_sources(None, variables).unwrap()).unwrap();
    let first = Request::new(&store, "task", "A").await;
    first.accept(&store).await;
    assert!(matches!(first.send(&store).await, Acceptance::Repeated(_)));
    let request = Request::new(&store, "task", "B").await;
    postgres.sql("SELECT pg_stat_statements_reset()").await;

    let run = request.accept(&store).await;
    let claim = store.coordinator.claim(&request.id, &run.digest, true).await.unwrap();
    let Claim::Claimed(lease) = claim else { panic!("the run is not staged") };
    assert!(lease.commit(&lease.finished(scored(50.0), None)).await.unwrap());
    let database = store.database.as_ref().unwrap();
    assert!(database.record_result(&request.id).await.unwrap().is_some());

    // A new connection sets its options, and the pool opens one when it likes.
    let count = "SELECT sum(calls) FROM pg_stat_statements WHERE query !~ 'pg_stat|set_config'";
    assert_eq!(postgres.sql(count).await, "2");
    assert_eq!(run.submission.id, 2, "a repeat uses up no id");
}

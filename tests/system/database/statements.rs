//! Counts the statements and the rows that a job costs PostgreSQL.

use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Acceptance, Claim, Store};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::probes::postgres::OwnPostgres;
use crate::records::fixtures::{Request, scored};
use crate::support::fleet::{Fleet, postgres_url};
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

#[tokio::test]
async fn a_new_runs_round_is_found_without_reading_the_backlog() {
    let fleet = Fleet::start(&[("DATABASE__URL", &postgres_url())]).await;
    fleet.get("/configs").await;
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    // As a replica, the session needs no runs for these rows. They are never committed.
    let backlog = format!(
        r#"BEGIN; SET search_path = "{}"; SET session_replication_role = replica;
        INSERT INTO unfinished_runs SELECT n, 'bulk', n, 'cs1', 'flood', 2 * n FROM generate_series(1, 5000) n"#,
        fleet.namespace
    );
    sqlx::raw_sql(AssertSqlSafe(backlog)).execute(&mut connection).await.unwrap();

    // The course is in the collation of its column, and PostgreSQL changes its plan after five calls.
    let next = r#"SELECT next_round('bulk', 'cs1' COLLATE "C", $1, true)"#;
    for (sender, expected) in [("flood", 10_002_i64), ("another", 3), ("yet another", 3)].repeat(4)
    {
        let round = sqlx::query_scalar::<_, i64>(next).bind(sender).fetch_one(&mut connection);
        assert_eq!(round.await.unwrap(), expected);
    }
    let read = "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
        WHERE relname ^@ 'unfinished_runs' AND pg_table_is_visible(oid)";
    let read: i64 = sqlx::query_scalar(read).fetch_one(&mut connection).await.unwrap();
    assert!((12..100).contains(&read), "{read} rows were read");
}

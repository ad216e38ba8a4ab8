//! Migrations, and what the tables hold.

use futures::future::join_all;
use reqwest::Method;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use super::fleet_running;
use crate::support::fleet::{Fleet, answer, postgres_url};
use crate::support::submission;

/// Runs a statement that returns one number, with `{schema}` standing for the fleet's schema.
async fn number(fleet: &Fleet, statement: &str) -> i64 {
    let statement = statement.replace("{schema}", &format!("\"{}\"", fleet.namespace));
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    sqlx::query_scalar(AssertSqlSafe(statement)).fetch_one(&mut connection).await.unwrap()
}

async fn readiness(fleet: &Fleet) -> u16 {
    answer(fleet.request(Method::GET, "/ready")).await.0
}

#[tokio::test]
async fn dispatchers_that_start_together_all_get_the_schema() {
    let settings = [("NAMESPACE", &*Fleet::new_namespace()), ("DATABASE__URL", &postgres_url())];
    let first = Fleet::start(&settings).await;
    let mut others = [(); 3].map(|()| first.launch("dispatcher", &[]));

    let apis = join_all(others.iter_mut().map(|other| other.api())).await;

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    for api in apis.iter().chain([&first.api]) {
        assert_eq!(answer(client.get(format!("{api}/configs"))).await.0, 200);
    }
}

#[tokio::test]
async fn a_database_that_a_later_release_has_migrated_is_refused_with_the_reason() {
    let mut fleet = fleet_running("CMD", &[]).await;
    let from_the_future = "INSERT INTO {schema}._sqlx_migrations
        VALUES (9999, 'later', now(), true, '', 0) RETURNING version";
    number(&fleet, from_the_future).await;

    let mut older = fleet.launch("dispatcher", &[]);
    fleet.api = older.api().await;

    older.logs("migration 9999, which needs a newer gradefleet").await;
    assert_eq!(readiness(&fleet).await, 503);
}

#[tokio::test]
async fn equal_files_are_stored_once_and_compressed() {
    let fleet = fleet_running("CMD", &[]).await;
    let before = number(&fleet, "SELECT count(*) FROM {schema}.blobs").await;
    let long = submission(&String::from_iter((0..10_000).map(|line| format!("print({line})\n"))));

    join_all((0..8).map(|_| fleet.post("/submissions", &long))).await;

    assert_eq!(number(&fleet, "SELECT count(*) FROM {schema}.blobs").await, before + 1);
    let bytes = number(&fleet, "SELECT sum(length(content)) FROM {schema}.blobs").await;
    assert!((bytes as usize) < long.to_string().len() / 4, "{bytes}");
}

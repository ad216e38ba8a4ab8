//! Tests TLS to PostgreSQL, and what `gradefleet doctor` says of a fleet that has a database.

use reqwest::Method;
use serde_json::{Value, json};

use crate::probes::certificates::Certificates;
use crate::probes::gate::{Gate, GateState};
use crate::probes::local::{CommandOutput, TestDir};
use crate::probes::postgres::OwnPostgres;
use crate::probes::redis::{OwnRedis, redis_cli};
use crate::probes::{ONE_AT_A_TIME, retrying};
use crate::support::fleet::{Fleet, WITHOUT_DATABASE, answer, postgres_url};
use crate::support::{assignment, prints, server_variable, submission};

async fn doctor(url: &str, variables: &[(&str, &str)]) -> CommandOutput {
    let variables = [&[("GRADEFLEET_DATABASE__URL", url)], variables].concat();
    TestDir::empty().run(&["doctor", "postgres"], &variables).await
}

fn verified(url: &str, authority: &str) -> String {
    format!("{url}?sslmode=verify-full&sslrootcert={authority}")
}

#[tokio::test]
async fn a_fleet_grades_over_verified_tls_and_refuses_a_server_that_it_cannot_verify() {
    let (url, authority) = (postgres_url(), server_variable("TEST_CA_FILE"));
    let name = uuid::Uuid::new_v4();
    let trusted = format!("{}&application_name={name}", verified(&url, &authority));
    let fleet = Fleet::start(&[("DATABASE__URL", &trusted)]).await;
    let _worker = fleet.worker(ONE_AT_A_TIME).await;
    fleet.post("/configs", &assignment(json!([prints("CMD", "42")]), Value::Null)).await;
    assert_eq!(fleet.submit(&submission("print(42)")).await.result().await["final_score"], 100.0);
    let encrypted = sqlx::query_scalar(
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
         WHERE application_name = $1",
    );
    let server = sqlx::PgPool::connect(&url).await.unwrap();
    assert_eq!(encrypted.bind(name.to_string()).fetch_one(&server).await.ok(), Some(true));

    let strangers = Certificates::new("IP:127.0.0.1").await;
    let stranger = strangers.path("ca.crt").display().to_string();
    let deceived = Fleet::start(&[("DATABASE__URL", &verified(&url, &stranger))]).await;
    assert_eq!(answer(deceived.request(Method::GET, "/configs")).await.0, 503);

    // The chart asks for TLS with these two variables.
    let as_the_chart = |file| [("PGSSLMODE", "verify-full"), ("PGSSLROOTCERT", file)];
    for printed in [doctor(&trusted, &[]).await, doctor(&url, &as_the_chart(&*authority)).await] {
        printed.assert(0, &["✓ PostgreSQL answers"]);
        assert!(!printed.stdout.contains('!'), "{}", printed.stdout);
    }
    for printed in [
        doctor(&verified(&url, &stranger), &[]).await,
        doctor(&url, &as_the_chart(&*stranger)).await,
        doctor(&verified(&url.replace("127.0.0.1", "localhost"), &authority), &[]).await,
        doctor(&verified(&url, "absent.pem"), &[]).await,
    ] {
        printed.assert(1, &["authority in `sslrootcert`"]);
    }
    doctor(&url, &[]).await.assert(0, &["! the connection to PostgreSQL has TLS, but does not"]);
}

#[tokio::test]
async fn doctor_gives_a_remedy_for_each_fault_of_postgres_and_changes_nothing() {
    let server = OwnPostgres::start("-c fsync=off").await;
    for statement in [
        "CREATE ROLE course LOGIN",
        "ALTER ROLE course SET synchronous_commit = off",
        "CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0",
        "ALTER DATABASE latin SET default_transaction_read_only = on",
    ] {
        server.sql(statement).await;
    }
    let remedies = ["`fsync = on`", "`synchronous_commit = on`", "'UTF8'", "read-only", "no TLS"];
    doctor(&server.url_of("course", "latin"), &[]).await.assert(1, &remedies);

    // Each statement that doctor prints mends the fault.
    let url = server.url_of("course", "postgres");
    for (remedy, undoing) in [
        (
            "CREATE SCHEMA gradefleet AUTHORIZATION course",
            "REVOKE ALL ON SCHEMA gradefleet FROM course",
        ),
        ("GRANT ALL ON SCHEMA gradefleet TO course", "SELECT"),
    ] {
        doctor(&url, &[]).await.assert(1, &[remedy]);
        server.sql(remedy).await;
        assert!(!doctor(&url, &[]).await.stdout.contains("may not create"));
        server.sql(undoing).await;
    }
    assert_eq!(server.sql("SELECT count(*) FROM pg_tables WHERE tableowner = 'course'").await, "0");

    let away = Gate::before(&url, GateState::Closed).await;
    for (url, remedy) in [
        (&*server.url_of("nobody:secret", "postgres"), "correct the user, password and database"),
        (&server.url_of("course:secret", "absent"), "correct the user, password and database"),
        (&format!("{url}?sslmode=verify-full"), "see that it offers TLS"),
        (&away.url, "start it"),
        ("mysql://course:secret@127.0.0.1/grades", "write it as postgres://"),
        ("", "set database.url"),
    ] {
        let printed = doctor(url, &[]).await;
        printed.assert(1, &[remedy]);
        assert!(!printed.stdout.contains("secret"), "{}", printed.stdout);
    }
}

#[tokio::test]
async fn with_a_database_doctor_asks_of_redis_only_that_it_evicts_nothing() {
    let redis = OwnRedis::start("", "--maxmemory 64mb").await;
    let url = postgres_url();
    let fleet = Fleet::start(&[("DATABASE__URL", &url), ("REDIS__URL", &redis.url)]).await;
    fleet.command(&["doctor", "redis"]).await.assert(0, &["evicts nothing"]);
    // A worker's machine has no database.url, and learns of the database from Redis.
    let on_a_worker = async || fleet.command_with(&["doctor", "redis"], &[WITHOUT_DATABASE]).await;
    retrying("the mark", async || (on_a_worker().await.status == 0).then_some(())).await;

    // Until the import has begun, Redis has the only copy of what it accepted.
    redis_cli(&redis.id, &["set", "earlier:last-id:submission", "1"]).await;
    let earlier = fleet.command_with(&["doctor", "redis"], &[("NAMESPACE", "earlier")]).await;
    earlier.assert(1, &["set `appendfsync always`"]);

    redis_cli(&redis.id, &["config", "set", "maxmemory-policy", "allkeys-lru"]).await;
    fleet.command(&["doctor", "redis"]).await.assert(1, &["set `maxmemory-policy noeviction`"]);
}

//! Lets days pass for the results that a fleet has stored.

use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::Store;
use redis::AsyncCommands;
use sqlx::{Connection, PgConnection};

use crate::support::fleet::{Fleet, Overrides, postgres_url, redis};

/// Connects to the tables of a namespace.
pub async fn tables_of(namespace: &str) -> PgConnection {
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    let enter = sqlx::query("SELECT set_config('search_path', quote_ident($1), false)");
    enter.bind(namespace).execute(&mut connection).await.unwrap();
    connection
}

/// Moves every time in the record from which retention counts into the past.
pub async fn pass_days(namespace: &str, days: i32) {
    let age = sqlx::query(
        "WITH regrades AS (UPDATE regrades SET created_at = created_at - make_interval(days => $1))
         UPDATE runs SET (accepted_at, graded_at)
             = (accepted_at - make_interval(days => $1), graded_at - make_interval(days => $1))",
    );
    age.bind(days).execute(&mut tables_of(namespace).await).await.unwrap();
}

impl Fleet {
    /// Has the files and the trails of all finished work expire, wherever the fleet keeps them.
    pub async fn expire_files_and_trails(&self) {
        if self.has_database() {
            pass_days(&self.namespace, 2).await;
            let one_day = [("RETENTION__FILES_DAYS", "1"), ("RETENTION__TRAILS_DAYS", "1")];
            return self.apply_retention(&one_day).await;
        }
        let mut redis = redis().await.unwrap();
        for kind in ["trail", "files"] {
            let keys: Vec<String> =
                redis.keys(format!("{}:{kind}:*", self.namespace)).await.unwrap();
            let () = redis.del(keys).await.unwrap();
        }
    }

    /// Runs a pass of retention on the fleet's database, as a dispatcher with these settings would.
    pub async fn apply_retention(&self, overrides: Overrides<'_>) {
        let settings = Settings::from_sources(None, self.environment(overrides)).unwrap();
        Store::new(&settings).unwrap().records.apply_retention(&settings.retention).await.unwrap();
    }
}

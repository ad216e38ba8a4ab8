//! Checks that PostgreSQL answers, and that it is set up to lose nothing.

use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{PostgresProblem, StoreError};

use super::Finding;

pub(super) async fn examine(settings: &Settings) -> Vec<Finding> {
    let problems = match PostgresProblem::find(settings).await {
        Ok(problems) => problems,
        Err(error) => return vec![Finding::failure(with_remedy(&error))],
    };
    // The bundled servers have no TLS, on networks that only dispatchers can reach.
    let (about_tls, failures): (Vec<_>, Vec<_>) = problems
        .iter()
        .partition(|it| matches!(it, PostgresProblem::NoTls | PostgresProblem::UncheckedTls));
    let mut findings = Vec::from_iter(failures.iter().map(Finding::failure));
    if findings.is_empty() {
        findings.push(Finding::fine(
            "PostgreSQL answers, writes each change to disk and lets the fleet keep its tables",
        ));
    }
    findings.extend(about_tls.iter().map(Finding::warning));
    findings
}

fn with_remedy(error: &StoreError) -> String {
    let cause = error.to_string();
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    let remedy = match error {
        StoreError::NoDatabase => return cause,
        StoreError::Address { .. } => "write it as postgres://USER:PASSWORD@HOST:5432/DATABASE",
        _ if mentions(&["certificate", "TLS", "No such file"]) => {
            "see that it offers TLS with a certificate for the host in database.url, \
             and name the file of that certificate's authority in `sslrootcert`"
        }
        _ if mentions(&["returned from database"]) => {
            "correct the user, password and database in database.url, \
             and let that user connect from this machine"
        }
        _ => "start it, or set database.url to where it runs",
    };
    format!("{}: {remedy}", cause.trim_end_matches('.'))
}

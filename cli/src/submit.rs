//! `gradefleet submit` sends a submission or a class to a fleet, and waits for the results.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use gradefleet_engine::json::quote;
use gradefleet_engine::language::Languages;
use gradefleet_engine::limits::Ceilings;
use gradefleet_fleet::digest;
use gradefleet_fleet::request::Lane;
use gradefleet_fleet::trail::Entry;
use serde_json::Value;

use crate::assignment::ParsedAssignment;
use crate::client::{Address, Client, Refusal, Unanswered};
use crate::handin::{self, Handin, Reader};
use crate::lms_times;
use crate::report::{self, ExitStatus, Report, progress_bar, trail};

#[derive(clap::Args)]
pub struct Arguments {
    /// The external_assignment_id of an assignment that the fleet has
    assignment: String,
    /// A file, a folder or an archive
    #[arg(default_value = ".")]
    submission: PathBuf,
    #[command(flatten)]
    fleet: Address,
    /// Whose submission it is [default: the token's user, GITHUB_ACTOR or USER]
    #[arg(long, conflicts_with = "class")]
    user: Option<String>,
    /// Print the request and send nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    handin: handin::Options,
    #[command(flatten)]
    times: lms_times::Options,
    #[command(flatten)]
    report: report::Options,
}

pub async fn run(arguments: Arguments, languages: Languages) -> anyhow::Result<ExitStatus> {
    let (assignment, path, is_class) =
        (&arguments.assignment, arguments.submission, arguments.handin.class);
    let client = Client::new(arguments.fleet)?;
    // A client that may read the assignment is better at finding the files and their language.
    let config = if arguments.dry_run { None } else { client.config(assignment).await? };
    let lacks_config = is_class && config.is_none() && !arguments.dry_run;
    ensure!(
        !lacks_config,
        "there is no assignment {}, or this is no staff token",
        quote(assignment)
    );
    let parsed =
        config.and_then(|json| ParsedAssignment::parse(json, Ceilings::HIGHEST, languages).ok());
    let mut reader = Reader::new(arguments.handin, assignment, parsed.as_ref())?;
    if parsed.is_none() && !arguments.dry_run {
        reader = reader.requiring(client.required_files(assignment).await?);
    }
    let mut handins = match is_class {
        true => reader.handins(vec![path])?,
        false if arguments.user.is_some() || arguments.dry_run => {
            vec![Handin::at(path, user(arguments.user)?)]
        }
        false => vec![Handin::at(path, user(client.user().await?)?)],
    };
    let schedule = parsed.as_ref().and_then(|it| it.parsed.policy.schedule.as_ref());
    lms_times::add(arguments.times, &mut handins, schedule)?;
    let request = |handin: &Handin| {
        let mut request = reader.request(handin)?;
        report::print_reading_notes(&handin.name, &request);
        if is_class {
            request["lane"] = Lane::Bulk.name().into();
        }
        anyhow::Ok(request)
    };

    let mut report = Report::new(arguments.report, assignment);
    if arguments.dry_run {
        return print_requests(&handins, request);
    } else if is_class {
        let skips_repeats = parsed.as_ref().is_some_and(|it| it.parsed.policy.needs_database());
        let send = async |request: Value| match skips_repeats {
            true => submit_once(&client, &request).await,
            false => client.submit(&request).await,
        };
        submit_class(&client, assignment, &handins, request, send, &mut report).await?;
    } else {
        let handin = &handins[0];
        let request = request(handin).with_context(|| handin.path.display().to_string())?;
        let id = client.submit(&request).await?;
        eprintln!("Submission {id} is accepted.");
        let on_entry = |entry: &Entry| trail::print_progress(entry, &mut std::io::stderr());
        report.add(handin, Ok(result_of(&client, id, on_entry).await?))?;
    }
    report.finish()
}

fn user(given: Option<String>) -> anyhow::Result<String> {
    let from_environment =
        || ["GITHUB_ACTOR", "USER"].iter().find_map(|name| std::env::var(name).ok());
    given.or_else(from_environment).context("say who you are with --user")
}

fn print_requests(
    handins: &[Handin],
    request: impl Fn(&Handin) -> anyhow::Result<Value>,
) -> anyhow::Result<ExitStatus> {
    let mut exit_status = ExitStatus::Success;
    for handin in handins {
        match request(handin) {
            Ok(request) => writeln!(std::io::stdout(), "{request}")?,
            Err(error) => {
                eprintln!("{}", report::one_line(&format!("{}: {error:#}", handin.name)));
                exit_status = ExitStatus::Error;
            }
        }
    }
    Ok(exit_status)
}

async fn submit_class(
    client: &Client,
    assignment: &str,
    handins: &[Handin],
    request: impl Fn(&Handin) -> anyhow::Result<Value>,
    send: impl AsyncFn(Value) -> anyhow::Result<u64>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let mut ids = Vec::new();
    let bar = progress_bar("Sent", handins.len() as u64);
    for handin in bar.wrap_iter(handins.iter()) {
        let stopped = format!("it stopped after {} students", ids.len());
        let sent = async { send(bar.suspend(|| request(handin))?).await }.await;
        match sent {
            Ok(id) => ids.push(Ok(id)),
            Err(error) if concerns_everyone(&error) => return Err(error.context(stopped)),
            Err(cause) => {
                store_unreadable(client, assignment, handin, &cause).await.context(stopped)?;
                ids.push(Err(cause));
            }
        }
    }
    eprintln!("Accepted {} of {} submissions.", ids.iter().flatten().count(), ids.len());
    let bar = progress_bar("Graded", handins.len() as u64);
    for (handin, id) in bar.wrap_iter(handins.iter().zip(ids)) {
        let detail = match id {
            Ok(id) => Ok(result_of(client, id, |_| Ok(())).await?),
            Err(unsent) => Err(unsent),
        };
        bar.suspend(|| report.add(handin, detail))?;
    }
    Ok(())
}

/// Work that is sent again stays one attempt, and so keeps what staff have scored by hand.
async fn submit_once(client: &Client, request: &Value) -> anyhow::Result<u64> {
    let body = request.to_string();
    let key = format!("class-{}", digest::of_text(&body));
    client.store(&["submissions"], body, &key).await
}

/// Gives the student a row in the fleet's gradebook. The same upload has the same key, so sending
/// a class again neither repeats the row nor hides a submission that was mended meanwhile.
async fn store_unreadable(
    client: &Client,
    assignment: &str,
    handin: &Handin,
    cause: &anyhow::Error,
) -> anyhow::Result<()> {
    let body = handin.unreadable(assignment, cause).to_string();
    let key = format!("unreadable-{}", digest::of_text(&(handin.fingerprint() + &body)));
    match client.store(&["submissions", "unreadable"], body, &key).await {
        Err(error) if matches!(error.downcast_ref(), Some(Refusal(405, _))) => {
            let name = report::one_line(&handin.name);
            eprintln!("{name}: This fleet is too old to store a hand-in that cannot be read.");
            Ok(())
        }
        stored => stored.map(drop),
    }
}

/// Returns true if the error would meet every other student's submission too.
fn concerns_everyone(error: &anyhow::Error) -> bool {
    let is_refused = |Refusal(status, _): &Refusal| ![400, 413, 422].contains(status);
    error.is::<Unanswered>() || error.downcast_ref().is_some_and(is_refused)
}

async fn result_of(
    client: &Client,
    id: u64,
    on_entry: impl Fn(&Entry) -> std::io::Result<()>,
) -> anyhow::Result<String> {
    let followed = async {
        client.follow(id, on_entry).await?;
        client.get(&["submissions", &id.to_string()]).await
    };
    followed.await.with_context(|| format!("submission {id} is safe, but out of sight"))
}

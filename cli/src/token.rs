//! `gradefleet token` signs tokens for users, and revokes them.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use gradefleet_engine::json::{Field, quote};
use gradefleet_fleet::clock;
use gradefleet_fleet::identity::{Claims, Revocation, Role};
use gradefleet_fleet::settings::Auth;
use gradefleet_fleet::spreadsheet::escape_formulas;
use reqwest::Method;
use serde_json::json;

use crate::assignment::read_text;
use crate::client::{Address, Client};
use crate::report::one_line;
use crate::roster::ClassList;

const DAY_S: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Arguments {
    /// An external_user_id
    #[arg(required_unless_present = "roster")]
    user: Option<String>,
    /// A CSV file of users. It is printed with a token for each
    #[arg(long, value_name = "FILE", conflicts_with_all = ["user", "revoke", "restore"])]
    roster: Option<PathBuf>,
    /// The heading of the roster's ids [default: ID, or one like it]
    #[arg(long, value_name = "HEADING", requires = "roster")]
    column: Option<String>,
    #[arg(long, default_value = "student", conflicts_with_all = ["revoke", "restore"],
        value_parser = Vec::from_iter(Role::SIGNED.iter().map(|(name, _)| *name)))]
    role: String,
    /// A course that the token reaches; repeat it for more
    #[arg(long = "course", value_name = "COURSE")]
    courses: Vec<String>,
    /// How long the token lasts
    #[arg(long, default_value = "180", value_parser = days, conflicts_with_all = ["revoke", "restore"])]
    days: f64,
    /// Print links that open the course pages at --url, in place of bare tokens
    #[arg(long, conflicts_with_all = ["revoke", "restore"])]
    link: bool,
    /// Have a fleet refuse the tokens that the user has been given so far
    #[arg(long)]
    revoke: bool,
    /// Undo --revoke
    #[arg(long, conflicts_with = "revoke")]
    restore: bool,
    #[command(flatten)]
    fleet: Address,
}

fn days(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|days| *days > 0.0 && *days <= 3660.0)
        .ok_or("it must be above 0, and at most 3660")
}

pub async fn run(arguments: Arguments, auth: &Auth) -> anyhow::Result<()> {
    let Arguments { user, roster, column, role, courses, days, link, revoke, restore, fleet } =
        arguments;
    let user = user.unwrap_or_default();
    if revoke || restore {
        let method = if revoke { Method::PUT } else { Method::DELETE };
        return change_revocation(&Client::new(fleet)?, method, &user, &courses).await;
    }
    let secret = auth.signing_secrets.first().context(
        "there is no secret to sign with: set GRADEFLEET_AUTH__SIGNING_SECRETS as the dispatchers have it",
    )?;
    ensure!(role == "admin" || !courses.is_empty(), "a {role} token needs --course");
    ensure!(
        role != "admin" || courses.is_empty(),
        "an admin token reaches every course: leave out --course"
    );
    let pages = link.then(|| Client::new(fleet)).transpose()?;
    let now = clock::unix_seconds() as f64;
    // The claims are read as a dispatcher will read them, so no token is made that it would refuse.
    let sign = |user: &str| {
        let claims = json!({"sub": user, "role": role, "courses": courses, "iat": now, "exp": now + days * DAY_S});
        let text = claims.to_string();
        let claims = Claims::format().read(&Field::parse(text.as_bytes())?)?;
        let token = claims.sign(secret)?;
        Ok(pages.as_ref().map(|pages| pages.link_with(&token)).unwrap_or(token))
    };
    match roster {
        Some(file) => {
            print_roster(&file, column.as_deref(), if link { "Link" } else { "Token" }, sign)
        }
        None => Ok(writeln!(io::stdout(), "{}", sign(&user)?)?),
    }
}

fn print_roster(
    file: &Path,
    id_heading: Option<&str>,
    token_heading: &str,
    sign: impl Fn(&str) -> anyhow::Result<String>,
) -> anyhow::Result<()> {
    let roster = read_text(file).and_then(|text| ClassList::read(&text, id_heading));
    let ClassList { sheet, id_column, users, left_out } =
        roster.with_context(|| file.display().to_string())?;
    // A list that has been through this command before gets new tokens in place of its old ones.
    let old_tokens = sheet.column(&[token_heading]);
    let columns = || (0..sheet.header.len()).filter(|&column| Some(column) != old_tokens);
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(
        columns()
            .map(|column| escape_formulas(&sheet.header[column]))
            .chain([token_heading.into()]),
    )?;
    for (row, user) in &users {
        let cells = columns().map(|column| escape_formulas(sheet.cell(*row, column)));
        writer.write_record(cells.chain([sign(user)?]))?;
    }
    io::stdout().write_all(&writer.into_inner()?)?;
    for row in left_out {
        eprintln!("The row {} has no id, and gets no token.", one_line(&quote(&row)));
    }
    let heading = one_line(&quote(sheet.header[id_column].trim()));
    eprintln!("Tokens made: {}, for the ids in the column {heading}.", users.len());
    Ok(())
}

async fn change_revocation(
    client: &Client,
    method: Method,
    user: &str,
    courses: &[String],
) -> anyhow::Result<()> {
    let mut named = Vec::from_iter(courses.iter().map(|course| Some(&**course)));
    named.resize(named.len().max(1), None);
    for course in named {
        let Revocation { courses, issued_before } =
            client.change_in(course, method.clone(), &["revocations", user], String::new()).await?;
        let verb = if issued_before.is_some() { "Revoked" } else { "Restored" };
        let which = courses.map_or("tokens".into(), |courses| {
            format!("student tokens for {}", courses.join(", "))
        });
        writeln!(
            io::stdout(),
            "{}",
            one_line(&format!("{verb} the {which} of the user {}.", quote(user)))
        )?;
    }
    Ok(())
}

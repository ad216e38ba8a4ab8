//! Runs the manual's page on courses word for word, and tests the command that makes tokens.

use serde_json::json;

use crate::probes::local::TestDir;
use crate::probes::manual::run_console_blocks;
use crate::probes::tokens::SECRET;
use crate::support::fleet::Fleet;

#[tokio::test]
async fn the_page_on_courses_prints_what_it_says() {
    let fleet = Fleet::with_identities(&[]).await;
    let _worker = fleet.worker(&[]).await;
    let page = include_str!("../../../docs/instructor/courses.md");
    let (_, steps) = run_console_blocks(page, &fleet.environment(&[("URL", &fleet.api)])).await;
    assert!(steps >= 6);

    let staff = fleet.as_user("teacher", "staff", &["cs101"]);
    let printed = fleet.command_with(&["audit"], &[("TOKEN", &staff.token)]).await;
    printed.assert(0, &["t-17 create_config cs101 lab1", "t-17 revoke_tokens cs101 101"]);
}

#[tokio::test]
async fn a_roster_from_excel_gets_tokens_that_work_and_no_formula() {
    let fleet = Fleet::with_identities(&[]).await;
    let dir = TestDir::empty();
    let text = "\u{feff}Student;ID;Token\r\nPoints Possible;;\r\n=ação;007;old\r\n";
    dir.write("class.csv", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let secret = [("GRADEFLEET_AUTH__SIGNING_SECRETS", SECRET)];

    let made = dir
        .run(&["token", "--roster", "class.csv", "--course", "a", "--course", "b"], &secret)
        .await;
    made.assert(0, &["'Points Possible' has no id", "Tokens made: 1"]);
    let token = made.stdout.strip_prefix("Student,ID,Token\n'=ação,007,").expect(&made.stdout);
    let me = fleet.bearer(token.trim()).get("/me").await;
    assert_eq!(me, json!({"role": "student", "external_user_id": "007", "courses": ["a", "b"]}));

    dir.run(&["token", "1", "--course", "a"], &[])
        .await
        .assert(2, &["GRADEFLEET_AUTH__SIGNING_SECRETS"]);
    dir.run(&["token", "1"], &secret).await.assert(2, &["needs --course"]);
    dir.run(&["token", "1", "--role", "admin", "--course", "a"], &secret)
        .await
        .assert(2, &["every course"]);
}

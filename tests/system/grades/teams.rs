//! Tests rosters, and the work that a team shares.

use serde_json::json;

use super::{HALF, RIGHT, assert_refused, course_with};
use crate::probes::local::TestDir;

#[tokio::test]
async fn a_teams_submission_counts_for_each_member_and_only_they_can_read_it() {
    let fleet = course_with(json!({"per_team": true, "schedule": {"max_attempts": 2}})).await;
    let (_worker, staff, dir) = (fleet.worker(&[]).await, fleet.staff(), TestDir::empty());
    dir.write("class.csv", "\u{feff}Term 1\r\nName;ID;Group\r\nação;1;red\r\nsecond;2;red\r\nthird;3;\r\nfourth;4;\r\n");
    let file = dir.0.path().join("class.csv");
    staff
        .command(&["roster", "a", file.to_str().unwrap()])
        .await
        .assert(0, &["Students: 4", "Teams: 1"]);
    assert_eq!(
        staff.command(&["roster", "a"]).await.rows(),
        ["1 ação red", "2 second red", "3 third", "4 fourth"]
    );

    let [first, second, third] = ["1", "2", "3"].map(|user| fleet.student(user));
    first.graded("1", HALF).await;
    let path = second.graded("2", RIGHT).await;
    let alone = third.graded("3", HALF).await;
    assert_refused(first.try_to_send("1", RIGHT).await, 409, "the limit is 2");
    staff.put("adjustments/2", json!({"points": -10, "reason": "absent"})).await;
    assert_eq!(fleet.grades().await, json!({"1": 100.0, "2": 90.0, "3": 50.0, "4": null}));
    staff
        .command(&["grades", "a-task"])
        .await
        .assert(0, &["1 ação 100.00 2 100.00", "4 fourth - - - not handed in"]);
    let read = format!("GET {path}");
    assert_eq!([first.status(&read).await, third.status(&read).await], [200, 404]);
    assert_eq!(fleet.student("4").status(&format!("GET {alone}")).await, 404);
    assert_eq!(first.status("GET /assignments/a-task/grades/2").await, 404);

    let store = async |rows: &str, rest: &[&str]| {
        dir.write("class.csv", format!("ID,Name,Team\n{rows}"));
        staff.command(&[&["roster", "a", file.to_str().unwrap()], rest].concat()).await
    };
    let (renamed, parted) = ("1,A,blue\n2,B,blue\n", "1,A,blue\n2,B,\n");
    store(renamed, &[]).await.assert(0, &[]);
    store(parted, &[]).await.assert(2, &["grades in a-task, of A", "--regroup"]);
    assert_eq!(fleet.grades().await["1"], 100.0);
    store(parted, &["--regroup"]).await.assert(0, &[]);
    assert_eq!(fleet.grades().await["1"], 50.0);
    store(renamed, &["--regroup"]).await.assert(0, &[]);

    staff.call("PUT /configs/1", &json!({"per_team": null})).await;
    assert_eq!(fleet.grades().await["1"], 50.0);
    assert_eq!(first.status(&read).await, 404);
    staff.command(&["roster", "a", "--remove"]).await.assert(0, &[]);
    assert_eq!(fleet.grades().await, json!({"1": 50.0, "2": 90.0, "3": 50.0}));
}

//! Tests the course pages in a real browser, by keyboard.

use serde_json::{Value, json};

use super::{HALF, RIGHT, WRONG, course_with, in_hours, penalties, task};
use crate::probes::browser::{Browser, ENTER};
use crate::probes::containers::{Containers, HOLD};
use crate::probes::local::TestDir;
use crate::probes::{ONE_AT_A_TIME, workbook};
use crate::support::fleet::Fleet;
use crate::support::{assignment, in_course, prints};

const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold</b>";
const NONE: [Value; 0] = [];

#[tokio::test]
async fn a_student_on_a_phone_watches_the_queue_and_each_test_in_portuguese() {
    let fleet = Fleet::with_identities(ONE_AT_A_TIME).await;
    let mut tests = json!([prints("CMD", "oi"), prints(HOLD, "")]);
    (tests[0]["name"], tests[1]["name"]) = ("Cumprimenta".into(), "Espera".into());
    let mut config =
        in_course("a", assignment(tests, json!({"python": {"required_files": ["main.py"]}})));
    config["schedule"] =
        json!({"due_at": "2098-03-07T02:59Z", "max_attempts": 1, "late_penalties": penalties()});
    fleet.staff().call("POST /configs", &config).await;
    let dir = TestDir::empty();
    dir.write("lab/main.py", format!("print('{MARKUP}')"));
    dir.write("lab.rar", "Rar!");
    dir.write("a.txt", "data");

    let browser = Browser::before(&fleet).await;
    browser.become_a_phone().await;
    browser.live_in("America/Sao_Paulo").await;
    browser.visit("/course#/?token=wrong").await;
    browser.sees(".sign-in", "not valid").await;
    browser.visit(&format!("/course#/?token={}", fleet.student("1").token)).await;
    browser.sees("td", "Thu, Mar 6, 23:59").await;
    assert_eq!(browser.evaluate("location.hash").await, "#/");
    browser.activate("Português").await;
    browser.sees("td", "6 de mar., 23:59").await;
    browser.check_layout("student-phone-list").await;
    browser.activate("a-task").await;
    browser.sees(".upload", "Obrigatórios: main.py").await;

    browser.choose_file(&dir.0.path().join("lab.rar")).await;
    browser.activate("Entregar").await;
    browser.sees(".news", "Nada foi entregue.").await;
    browser.check_layout("student-phone-refused").await;
    for (file, chosen) in
        [("lab/main.py", "1 arquivo: main.py"), ("a.txt", "2 arquivos: main.py, a.txt")]
    {
        browser.drop_on(".drop", &dir.0.path().join(file)).await;
        browser.sees(".chosen", chosen).await;
    }
    browser.drop_on(".drop", &dir.0.path().join("lab")).await;
    browser.sees(".chosen", "1 arquivo: lab/main.py").await;
    browser.activate("Entregar").await;
    browser.sees(".notice", "número 1 da fila").await;
    assert_eq!(browser.focused().await, "Tentativa 1");
    let _worker = fleet.worker(&[]).await;
    browser.sees(".progress", "Resposta errada").await;
    browser.check_layout("student-phone-live").await;
    Containers::of(&fleet).await.release().await;

    browser.sees(".tiles > :last-child", "50").await;
    browser.sees(".tree", "A saída não é a esperada.").await;
    browser.sees(".notice", "já usou todas as suas tentativas").await;
    assert_eq!(browser.texts(".differs .actual code").await, [MARKUP.replace(' ', "·")]);
    assert_eq!(browser.texts("main img, main b, .card:not([hidden]) > .upload").await, [""; 0]);
    browser.check_layout("student-phone-result").await;
    fleet.staff().put("extensions/1", json!({"max_attempts": 2})).await;
    browser.sees(".card:not([hidden]) > .upload", "Entregar").await;
    assert_eq!(browser.complaints().await, NONE);
}

#[tokio::test]
async fn staff_read_compare_score_extend_adjust_regrade_release_and_download() {
    let schedule = json!({"due_at": in_hours(-1.0), "late_penalties": penalties(), "hidden_results": "on_release"});
    let manual = json!([{"name": "Design", "points": 20}]);
    let fleet = course_with(json!({"schedule": schedule, "manual": manual})).await;
    let (_worker, staff) = (fleet.worker(&[]).await, fleet.staff());
    let name = format!("{MARKUP}{}", "w".repeat(100));
    let students = json!([{"external_user_id": "a/1", "name": name}, {"external_user_id": "2", "name": "Ação"}]);
    staff.call("PUT /courses/a/roster", &json!({"students": students})).await;
    staff.graded("a/1", &format!("{WRONG}\n# {MARKUP}\n")).await;
    staff.graded("a/1", &format!("{HALF}\n# {MARKUP}\n{RIGHT}\n")).await;

    let browser = Browser::before(&fleet).await;
    browser.live_in("Asia/Tokyo").await;
    browser.visit("/course").await;
    browser.sees(".sign-in", "Token").await;
    browser.press(&format!("{}{ENTER}", staff.token)).await;
    browser.sees("td", "a-task").await;
    browser.activate("a-task").await;
    browser.sees("tr[data-key='2']", "Not handed in").await;
    browser.tab_to("Find a student").await;
    browser.press("acao").await;
    assert_eq!(browser.texts("tbody a").await, ["Ação"]);
    browser.reload().await;
    browser.sees("tr[data-key='a/1']", "Late −10%").await;
    browser.activate(MARKUP).await;
    browser.sees(".line.marked .finding", "Using 're' is not allowed").await;

    let grade = ".tiles > :last-child .figure";
    browser.tab_to("Design, out of 20").await;
    browser.press("10").await;
    browser.tab_to("Comment").await;
    browser.press(MARKUP).await;
    browser.activate("Save the score").await;
    browser.sees(grade, "45").await;
    browser.tab_to("New due date").await;
    browser.press(&format!("03012098\u{e004}0900A{ENTER}")).await;
    browser.sees(grade, "50").await;
    assert_eq!(staff.grade_of("a%2F1").await["extension"]["due_at"], "2098-03-01T00:00:00Z");
    browser.tab_to("Points").await;
    browser.press("-3").await;
    browser.tab_to("Reason").await;
    browser.press(&format!("{MARKUP}{ENTER}")).await;
    browser.sees(grade, "47").await;
    browser.sees("[aria-label=Adjustment] td", "teacher").await;
    assert_eq!(browser.texts("main img, main b").await, [""; 0]);

    browser.activate("Compare").await;
    browser.sees(".changes", "pass").await;
    assert_eq!(browser.texts(".differs .expected code").await, ["import os,·re"]);
    assert_eq!(browser.texts("[aria-label=Score] td").await, ["base/Shown", "0", "100"]);
    browser.become_a_phone().await;
    browser.check_layout("staff-phone-comparison").await;

    let mut corrected = task(json!({"schedule": schedule, "manual": manual}));
    corrected["criteria_config"]["base"]["tests"][0]["forbidden_imports"] = json!(["sys"]);
    staff.call("PUT /configs/1", &corrected).await;
    browser.activate("The class").await;
    browser.sees("button", "Preview a regrade").await;
    browser.activate("Preview a regrade").await;
    browser.sees(".news", "Up: 2. Down: 0.").await;
    browser.sees(".preview td", MARKUP).await;
    assert_eq!(fleet.grades().await["a/1"], 47.0);
    browser.activate("Apply these scores").await;
    browser.sees("tr[data-key='a/1'] strong", "87").await;
    browser.activate("Release them now").await;
    browser.sees("button", "Withhold them again").await;
    assert_eq!(fleet.student("a/1").grade_of("a%2F1").await["grade"], 87.0);
    let rows = workbook::rows(&browser.download("Gradebook for Excel", "a-task.xlsx").await);
    assert_eq!(
        json!([rows[1][1], rows[1][2], rows[2][1], rows[2][2]]),
        json!([name, 87.0, "Ação", null])
    );
    browser.check_layout("staff-phone-class").await;

    browser.activate("Português").await;
    browser.sees("tr[data-key='2']", "Não entregue").await;
    assert_eq!(browser.evaluate("document.documentElement.lang").await, "pt-BR");
    assert_eq!(browser.complaints().await, NONE);
}

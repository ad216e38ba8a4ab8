//! Tests languages that an operator defines.

use reqwest::Method;
use serde_json::{Value, json};

use super::{assert_graded, assignment_in};
use crate::support::fleet::{Fleet, answer};
use crate::support::{prints, submission};

#[tokio::test]
async fn a_language_in_the_settings_is_graded_with_its_own_commands() {
    let fleet = Fleet::start(&[
        ("LANGUAGES__PERL__ALIASES", "perl5"),
        ("LANGUAGES__PERL__EXTENSIONS", ".pl"),
        ("LANGUAGES__PERL__IMAGE", "gradefleet/sandbox-python:latest"),
        ("LANGUAGES__PERL__BUILD", "perl -c main.pl"),
        ("LANGUAGES__PERL__RUN", "perl main.pl"),
    ])
    .await;
    let _worker = fleet.worker(&[]).await;
    let config = assignment_in("Perl5", "IO", json!([prints("CMD", "42")]), Value::Null);
    fleet.post("/configs", &config).await;
    for (program, score, part) in [("print 6 * 7;", 100.0, ""), ("print 6 *;", 0.0, "syntax error")]
    {
        let mut handed_in = submission(program);
        handed_in["files"][0]["filename"] = "main.pl".into();
        let result = fleet.submit(&handed_in).await.result().await;
        assert_graded(&result, score, &[part]);
        assert_eq!(result["language"], "perl");
    }

    let no_loops = json!([{"name": "forbidden_keyword", "forbidden_keywords": ["for_loop"]}]);
    for (language, refusal) in
        [("perl", "cannot judge perl"), ("r", "cannot judge r"), ("cobol", "perl")]
    {
        let config = assignment_in(language, "static_analysis", no_loops.clone(), Value::Null);
        let (status, reply) = answer(fleet.request(Method::POST, "/configs").json(&config)).await;
        assert!(status == 422 && reply.to_string().contains(refusal), "{reply}");
    }
}

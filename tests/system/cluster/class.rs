//! A class that hands in to a fleet which may be away at any moment, and the check of its grades.

use std::cell::RefCell;
use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::release::PATIENCE;
use crate::probes::deploy::Api;
use crate::support::{assignment, prints, submission};

const TESTS: usize = 4;
/// So many submissions are kept waiting while something is done to the fleet.
const BACKLOG: usize = 12;

pub struct Class {
    pub api: Api,
    /// The id of each student's submission, in the order of their numbers.
    accepted: RefCell<Vec<u64>>,
}

fn passes(student: usize) -> usize {
    student % (TESTS + 1)
}

impl Class {
    /// Each job sleeps for a second, so that more pods grade more, even on one small node.
    pub async fn new(api: Api) -> Self {
        let test = |number| prints(&format!("sleep 0.25; sh main.py {number}"), "right");
        let this = Self { api, accepted: RefCell::default() };
        this.insist(|api| api.request(Method::GET, "/ready"), |_| true).await;
        this.api.post("/configs", &assignment((1..=TESTS).map(test).collect(), Value::Null)).await;
        this
    }

    /// Repeats a request until it gets a reply that `is_final` accepts.
    async fn insist(
        &self,
        request: impl Fn(&Api) -> RequestBuilder,
        is_final: impl Fn(&Value) -> bool,
    ) -> Value {
        let repeat = async {
            loop {
                let request = request(&self.api).bearer_auth(&self.api.token);
                if let Ok(response) = request.timeout(Duration::from_secs(20)).send().await {
                    let status = response.status();
                    assert!(
                        status == 200 || status == 503,
                        "{status}: {:?}",
                        response.text().await
                    );
                    match response.json().await {
                        Ok(reply) if status == 200 && is_final(&reply) => return reply,
                        _ => {}
                    }
                }
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        };
        tokio::time::timeout(PATIENCE, repeat).await.expect("waited in vain for the fleet")
    }

    pub async fn hand_in(&self, students: usize) {
        for _ in 0..students {
            let student = self.accepted.borrow().len();
            let mut body = submission(&format!("[ $1 -le {} ] && echo right", passes(student)));
            body["external_user_id"] = student.to_string().into();
            let post = |api: &Api| {
                let request = api.request(Method::POST, "/submissions").json(&body);
                request.header("Idempotency-Key", format!("student-{student}"))
            };
            let id = self.insist(post, |_| true).await["id"].as_u64().unwrap();
            self.accepted.borrow_mut().push(id);
        }
    }

    pub async fn result_of(&self, student: usize) -> Value {
        let path = format!("/submissions/{}", self.accepted.borrow()[student]);
        self.insist(|api| api.request(Method::GET, &path), |it| !it["graded_at"].is_null()).await
    }

    /// Keeps work waiting, and new work coming, until `upset` has ended and grading goes on.
    pub async fn through(&self, upset: impl Future) {
        let is_over = std::cell::Cell::new(false);
        self.hand_in(BACKLOG).await;
        let go_on = async {
            while !is_over.get() {
                self.result_of(self.size() - BACKLOG).await;
                self.hand_in(1).await;
            }
        };
        tokio::join!(go_on, async {
            upset.await;
            is_over.set(true);
        });
        self.result_of(self.size() - 1).await;
    }

    pub fn size(&self) -> usize {
        self.accepted.borrow().len()
    }

    /// Checks that each student has one submission, with the right score. Returns the times of grading.
    pub async fn audit(&self) -> Vec<Value> {
        let mut times = Vec::new();
        for student in 0..self.size() {
            let result = self.result_of(student).await;
            assert_eq!(result["final_score"], (100 * passes(student) / TESTS) as f64, "{result}");
            let path = format!("/submissions/user/{student}");
            let all = self.insist(|api| api.request(Method::GET, &path), |_| true).await;
            assert_eq!(json!([all[0]["id"], all[1]]), json!([result["id"], null]));
            times.push(result["graded_at"].clone());
        }
        times
    }

    /// Checks that the results stream has announced each submission once. It needs a database.
    pub async fn audit_results(&self) {
        let (mut announced, mut after) = (Vec::new(), json!("0-0"));
        loop {
            let page = self.api.get(&format!("/results?after={}", after.as_str().unwrap())).await;
            let results = page["results"].as_array().unwrap();
            if results.is_empty() {
                break;
            }
            let ours = results.iter().map(|it| &it["data"]);
            let ours = ours.filter(|it| it["external_user_id"] != "self-test");
            announced.extend(ours.map(|it| it["id"].as_u64().unwrap()));
            after = page["next_after"].clone();
        }
        announced.sort_unstable();
        assert_eq!(announced, *self.accepted.borrow());
    }
}

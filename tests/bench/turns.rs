//! Measures how long students wait for a slot, with and without a flood of others' work ahead of them.

use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, stream};
use gradefleet_fleet::clock;
use serde_json::Value;

use crate::jobs::{self, Job};
use crate::load::{Load, collect};
use crate::spread::Spread;
use crate::support::fleet::Fleet;
use crate::support::{in_course, sent_by};

const JOB: &Job = &jobs::ALL[0];
const COURSES: [&str; 3] = ["flooded", "second", "third"];
/// Students arrive at this share of the rate that the fleet can grade.
const LOAD: f64 = 0.3;

/// Who sends the flood, all of which goes to the first course.
#[derive(Clone, Copy, Debug)]
enum Flood {
    Nobody,
    OneUser,
    WholeCourse,
}

pub async fn run(is_trial: bool) {
    let (students, flood_size) = if is_trial { (6, 30) } else { (90, 500) };
    let mut load = Load::new(&JOB.assignment(), &[]).await;
    for course in COURSES {
        load.fleet.post("/configs", &in_course(course, JOB.assignment())).await;
    }
    let mut worker = load.fleet.worker(&[]).await;
    let slots = std::thread::available_parallelism().unwrap().get();
    load.time_class(JOB, 4 * slots).await;
    let rate = flood_size as f64 / load.time_class(JOB, flood_size).await;
    let job_ms = 1000.0 * slots as f64 / rate;
    println!(
        "\nwaits of {students} students on {slots} slots, in ms; a job holds its slot for {job_ms:.0} ms"
    );
    println!(
        "{:<14}{:>28}{:>28}{:>16}{:>18}",
        "flood", "in the flooded course", "in the other two", "95th, in jobs", "times the rate"
    );

    for flood in [Flood::Nobody, Flood::OneUser, Flood::WholeCourse] {
        let started = Instant::now();
        let sent = send_flood(&load.fleet, flood, flood_size).await;
        let pause = Duration::from_secs_f64(1.0 / (LOAD * rate));
        let (accepted, ()) = tokio::join!(
            send_students(&load.fleet, students, pause),
            collect(&mut load.results, sent + students)
        );
        let share_of_rate = (sent + students) as f64 / started.elapsed().as_secs_f64() / rate;
        let (mut flooded, mut others) = (Vec::new(), Vec::new());
        for (student, reply) in accepted.iter().enumerate() {
            let waits = if student % COURSES.len() == 0 { &mut flooded } else { &mut others };
            waits.push(wait_ms(&load.fleet, reply).await);
        }
        let (flooded, others) = (Spread::from_iter(flooded), Spread::from_iter(others));
        let (name, in_jobs) = (format!("{flood:?}"), others.quantile(0.95) / job_ms);
        println!("{name:<14}{flooded:28.0}{others:28.0}{in_jobs:16.2}{share_of_rate:18.2}");
    }
    worker.process.kill().await.unwrap();
}

/// Returns how many submissions it has sent.
async fn send_flood(fleet: &Fleet, flood: Flood, size: usize) -> usize {
    let users = match flood {
        Flood::Nobody => Vec::new(),
        Flood::OneUser => vec!["flooder".to_owned(); size],
        Flood::WholeCourse => (0..size).map(|number| format!("classmate-{number}")).collect(),
    };
    let post = async |user: &String| {
        drop(fleet.post("/submissions", &sent_by(user, COURSES[0], JOB.submission())).await)
    };
    stream::iter(&users).for_each_concurrent(8, post).await;
    users.len()
}

async fn send_students(fleet: &Fleet, students: usize, pause: Duration) -> Vec<Value> {
    let send = async |student: usize| {
        tokio::time::sleep(pause * student as u32).await;
        let (user, course) = (format!("student-{student}"), COURSES[student % COURSES.len()]);
        fleet.post("/submissions", &sent_by(&user, course, JOB.submission())).await
    };
    join_all((0..students).map(send)).await
}

/// Returns the time from a submission's acceptance to the start of its grading.
async fn wait_ms(fleet: &Fleet, accepted: &Value) -> f64 {
    let request =
        fleet.request(reqwest::Method::GET, &format!("/submissions/{}/events", accepted["id"]));
    let trail = request.send().await.unwrap().text().await.unwrap();
    let mut ages = trail.lines().filter_map(|line| line.strip_prefix("data: ")).map(|entry| {
        clock::since(entry.parse::<Value>().unwrap()["at"].as_str().unwrap()).unwrap()
    });
    let (queued, started) = (ages.next().unwrap(), ages.next().unwrap());
    1000.0 * queued.saturating_sub(started).as_secs_f64()
}

//! Measures how long a step's event takes from the worker to a client, while every core grades.

use std::time::SystemTime;

use reqwest::Method;
use serde_json::Value;

use crate::jobs;
use crate::load::Load;
use crate::spread::Spread;

const JOBS: usize = 60;
const DAY_MS: f64 = 86_400_000.0;

pub async fn run() {
    let job = &jobs::ALL[0];
    let mut load = Load::new(&job.assignment(), &[]).await;
    let _worker = load.fleet.worker(&[]).await;
    let submission = job.submission();
    load.time(&submission, 2).await;

    let mut stream = load.fleet.request(Method::GET, "/events").send().await.unwrap();
    let watch = async {
        let (mut unread, mut delays, mut finished) = (String::new(), Vec::new(), 0);
        while finished < JOBS {
            unread += str::from_utf8(&stream.chunk().await.unwrap().unwrap()).unwrap();
            let now_ms = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs_f64() * 1000.0;
            let whole = String::from_iter(unread.drain(..unread.rfind('\n').unwrap_or(0)));
            for data in whole.lines().filter_map(|line| line.strip_prefix("data: ")) {
                let entry: Value = data.parse().unwrap();
                finished += usize::from(entry["event"] == "finished");
                let delay =
                    || (now_ms - ms_of_day(entry["at"].as_str().unwrap())).rem_euclid(DAY_MS);
                delays.extend(entry["step"].is_string().then(delay));
            }
        }
        delays
    };
    let (delays, _) = tokio::join!(watch, load.time(&submission, JOBS));
    let (count, delays) = (delays.len(), Spread::from_iter(delays));
    println!(
        "\n{count} step events to a watching client, in ms: {delays:.1}, p99 {:.1}",
        delays.quantile(0.99)
    );
}

fn ms_of_day(time: &str) -> f64 {
    1000.0
        * time[11..]
            .split(':')
            .fold(0.0, |larger, part| 60.0 * larger + part.parse::<f64>().unwrap())
}

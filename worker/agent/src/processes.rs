//! Lists the sandbox's processes from `/proc`. The student's server and commands run under one user,
//! so they are told apart by their sessions.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use crate::kernel_files::PROC;

/// On every Linux, `/proc` counts processor time in ticks of this length.
const TICK: Duration = Duration::from_millis(10);

pub struct Process {
    pub pid: u32,
    /// Its processor time, with that of the children that it has waited for.
    pub cpu: Duration,
    parent: u32,
    session: u32,
}

/// Returns the processes that are in a session or descend from one that is, and then all others but
/// the agent. No process can join a session that it was not born in.
pub fn split_by_session(session: u32) -> (Vec<Process>, Vec<Process>) {
    let all: Vec<Process> = pids().filter_map(read).collect();
    let lineage: HashMap<_, _> = all.iter().map(|it| (it.pid, (it.parent, it.session))).collect();
    all.into_iter().partition(|process| {
        let ancestors = std::iter::successors(lineage.get(&process.pid), |it| lineage.get(&it.0));
        ancestors.take(lineage.len()).any(|&(_, found)| found == session)
    })
}

/// Returns the ids of all threads but the agent's.
pub fn thread_ids() -> impl Iterator<Item = u32> {
    pids().flat_map(|pid| ids_in(format!("/proc/{pid}/task")))
}

/// Returns the ids of all processes but the agent.
fn pids() -> impl Iterator<Item = u32> {
    ids_in("/proc".into()).filter(|&pid| pid > 1)
}

fn ids_in(folder: String) -> impl Iterator<Item = u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn read(pid: u32) -> Option<Process> {
    let stat = PROC.read(&format!("{pid}/stat"))?;
    // The fields follow the program's name, which can hold anything.
    let fields = stat.rsplit(')').next()?;
    let fields: Vec<u32> = fields.split_whitespace().map(|it| it.parse().unwrap_or(0)).collect();
    let ticks: u32 = fields.get(11..15)?.iter().sum();
    Some(Process { pid, cpu: TICK * ticks, parent: fields[1], session: fields[3] })
}

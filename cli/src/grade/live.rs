//! Shows each submission's steps as they happen. Nothing is drawn unless standard error is a
//! terminal.

use std::sync::Mutex;
use std::time::Duration;

use gradefleet_engine::pipeline::{Progress, StepStatus};
use gradefleet_engine::platform::Trail;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::report::{one_line, progress_bar};

pub struct Board {
    lines: MultiProgress,
    steps: usize,
    class: ProgressBar,
}

pub struct Line<'a> {
    board: &'a Board,
    bar: ProgressBar,
    name: String,
    /// A tick or a cross for each step that has ended.
    marks: Mutex<String>,
}

impl Board {
    pub fn new(steps: usize, submissions: usize) -> Self {
        let lines = MultiProgress::new();
        let class = match submissions {
            ..=1 => ProgressBar::hidden(),
            _ => lines.add(progress_bar("Graded", submissions as u64)),
        };
        Self { lines, steps, class }
    }

    pub fn line_for(&self, name: &str) -> Line<'_> {
        let style = ProgressStyle::with_template("{spinner} {wide_msg}").expect("it is valid");
        let bar = self.lines.add(ProgressBar::new_spinner().with_style(style));
        bar.enable_steady_tick(Duration::from_millis(100));
        Line { board: self, bar, name: one_line(name), marks: Mutex::default() }
    }

    /// Lets `print` write without tearing the lines.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        self.lines.suspend(print)
    }
}

impl Trail for Line<'_> {
    fn record(&self, progress: Progress) {
        let (name, steps) = (&self.name, self.board.steps);
        let Ok(mut marks) = self.marks.lock() else { return };
        match progress {
            Progress::StepStarted(step) => {
                self.bar.set_message(format!("{marks:·<steps$}  {name}: {step}"));
            }
            Progress::TestFinished(test) => {
                let done = format!("{} of {} tests", test.number, test.total);
                self.bar.set_message(format!("{marks:·<steps$}  {name}: GradeStep, {done}"));
            }
            Progress::StepFinished(step) => {
                let succeeded = step.status == StepStatus::Success;
                marks.push(if succeeded { '✓' } else { '✗' });
                if !succeeded {
                    self.bar
                        .println(format!("  {marks:·<steps$}  {name}: stopped at {}", step.name));
                } else if marks.chars().count() == steps {
                    self.bar.println(format!("  {marks}  {name}"));
                }
            }
        }
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        self.board.lines.remove(&self.bar);
        self.board.class.inc(1);
    }
}

//! Compiles the student's classes, the assignment's tests and the runner, once for all starts.

use super::Run;
use super::framework::{
    JAVA_CLOCK, JAVA_RESOURCES, JAVA_RUNNER, SCRATCH, runner_line, scratch_file,
};
use super::hints;
use super::java_sources::Sources;
use super::reported::Results;
use super::runner::cannot_start;
use super::staging::housekeeping_limits;
use crate::input::limits::Limits;
use crate::input::shell;
use crate::platform::{End, Execution};
use crate::verdict::Failure;

/// Prints the name and the content of each source, each with a NUL after it. Setup commands may
/// have made or moved some, so the submission's own list will not do.
const PRINT_SOURCES: &str = r#"find . -type f -name '*.java' ! -name module-info.java \
    ! -path '*.set-aside/*' -exec sh -c \
    'for file; do printf "%s\0" "${file#./}"; tr -d "\0" <"$file"; printf "\0"; done' sh {} +"#;
const MAX_SOURCES_KB: u64 = 32 * 1024;

/// Sets `$libraries`. The assignment's assets may add some. If they hold a whole JUnit it replaces
/// the image's, since two versions do not mix. Only assets belong to root.
const FIND_LIBRARIES: &str = r#"libraries='/opt/junit/*:/tmp/lib/*'
has() { find /tmp/lib -name '*.jar' -user 0 -exec grep -lF "/$1.class" {} + 2>/dev/null | grep -q .; }
if [ -d /tmp/lib ] && has LauncherFactory && has JupiterTestEngine; then
    libraries=$(find /tmp/lib /opt/junit -maxdepth 1 -name '*.jar' -user 0 \
        ! -path '/opt/junit/junit-jupiter*' ! -path '/opt/junit/junit-platform*' 2>/dev/null | tr '\n' :)
    libraries=${libraries%:}
fi"#;

/// Returns the command line that starts the runner, or `None` if the code does not compile.
pub async fn compile(run: &mut Run<'_>, results: &mut Results) -> Result<Option<String>, Failure> {
    let limits = Limits { output_kb: MAX_SOURCES_KB, ..housekeeping_limits(run.limits) };
    let printed = run.workspace.run(PRINT_SOURCES, &[], limits, None).await?;
    if !matches!(printed.end, End::Exited(_)) {
        results.add_run(printed);
        return Ok(None);
    }
    let tests = run.test.staging.test_files.clone();
    let choose = move || Sources::choose(&tests, &printed.stdout);
    let sources = tokio::task::spawn_blocking(choose).await??;

    let mut own = [JAVA_RUNNER, JAVA_CLOCK].map(|name| format!("{SCRATCH}/{name}")).to_vec();
    let paths = Vec::from_iter(sources.paths().map(|path| format!("./{path}")));
    let mut compiled = javac(run, &own, &paths).await?;
    // An older JUnit lacks what the clock needs, and the runner can do without it.
    if has_error_in(&compiled, &own[1]) {
        own.pop();
        compiled = javac(run, &own, &paths).await?;
    }
    if let Some(paths) = without_unknown_imports(run, &sources, &compiled).await? {
        let again = javac(run, &own, &paths).await?;
        if again.end == End::Exited(0) {
            compiled = again;
        }
    }
    let errors = String::from_utf8_lossy(&compiled.stderr).into_owned();
    // An error that names no source file means that the compiler could not start.
    let is_not_the_code = has_error_in(&compiled, &own[0]) || !errors.contains(".java:");
    match compiled.end {
        End::Exited(0) => {}
        End::Exited(1 | 2 | 126 | 127) if is_not_the_code => {
            return Err(cannot_start(run, &compiled));
        }
        _ => {
            results.hints.extend(hints::for_java(&sources, &errors, run.locale));
            results.add_run(compiled);
            return Ok(None);
        }
    }
    results.add_run(compiled);
    // JUnit's classes come before any of the student's.
    Ok(Some(runner_line(&format!(
        "{FIND_LIBRARIES}
        java -cp \"$libraries:{SCRATCH}/classes:{JAVA_RESOURCES}\" gradefleet.RunJunit {SCRATCH} {}",
        shell::words(sources.test_classes())
    ))))
}

fn has_error_in(compiled: &Execution, path: &str) -> bool {
    let (errors, place) = (String::from_utf8_lossy(&compiled.stderr), format!("{path}:"));
    errors.lines().any(|line| line.starts_with(&place) && line.contains(": error: "))
}

async fn javac(run: &mut Run<'_>, own: &[String], paths: &[String]) -> Result<Execution, Failure> {
    let line = format!(
        "{FIND_LIBRARIES}
        set --; while IFS= read -r path; do set -- \"$@\" \"$path\"; done
        javac -J-XX:TieredStopAtLevel=1 -proc:none -encoding UTF-8 -nowarn \
         -cp \"$libraries\" -d {SCRATCH}/classes \"$@\" >&2"
    );
    // The test's limits are for the student's program, and may be too tight for a compiler.
    let usual = housekeeping_limits(run.limits);
    let limits = Limits { wall: usual.wall.max(run.limits.wall), ..usual };
    let list = String::from_iter(own.iter().chain(paths).flat_map(|path| [path, "\n"]));
    Ok(run.workspace.run(&line, list.as_bytes(), limits, None).await?)
}

/// An editor may have imported something of JUnit 4 that the code never uses. If the compiler
/// stumbled on such an import, this returns the paths to compile with copies that lack them.
async fn without_unknown_imports(
    run: &mut Run<'_>,
    sources: &Sources,
    compiled: &Execution,
) -> Result<Option<Vec<String>>, Failure> {
    if compiled.end != End::Exited(1) {
        return Ok(None);
    }
    let errors = String::from_utf8_lossy(&compiled.stderr);
    let (mut paths, mut copies) = (Vec::new(), Vec::new());
    for source in sources.all() {
        match source.without_imports_named_in(&errors) {
            Some(text) => {
                let copy = scratch_file(&format!("copies/{}", source.path), text.into());
                paths.push(copy.path.clone());
                copies.push(copy);
            }
            None => paths.push(format!("./{}", source.path)),
        }
    }
    let is_worth_trying = !copies.is_empty() && run.workspace.put(copies).await.is_ok();
    Ok(is_worth_trying.then_some(paths))
}

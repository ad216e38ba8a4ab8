//! Writes the commands that build and run a package's programs, whose files may have any name.

use anyhow::{Context, ensure};
use gradefleet_engine::language::Language;
use serde_json::{Value, json};

use super::problem::{Problem, codes, languages};
use crate::author::import::Import;
use crate::author::import::package::Package;

pub const CHECKER: &str = "validator";

/// Returns a command that builds a program and writes the script `.run`, which [`RUN`] starts.
fn build_command(language: Language) -> String {
    let command = match language {
        Language::Python => concat!(
            "for f in __main__.py main.py $(grep -l __main__ *.py) *.py; do [ -f \"$f\" ] && break; done; ",
            "python3 -m py_compile \"$f\" && echo \"exec python3 './$f' \\\"\\$@\\\"\" > .run"
        ),
        Language::Node => concat!(
            "for f in main.js index.js *.js; do [ -f \"$f\" ] && break; done; ",
            "node --check \"./$f\" && echo \"exec node './$f' \\\"\\$@\\\"\" > .run"
        ),
        Language::Java => concat!(
            "find . -name '*.java' -exec javac -d .classes {} + && cd .classes && ",
            "for f in ./Main.class $(grep -rlF '([Ljava/lang/String;)V' . | sort | xargs grep -l main); ",
            "do [ -f \"$f\" ] && break; done && f=${f#./} && ",
            "echo \"exec java -cp .classes '${f%.class}' \\\"\\$@\\\"\" > ../.run"
        ),
        Language::Cpp => concat!(
            "find . -regex '.*[.]\\(cc\\|cpp\\|cxx\\)' -exec g++ -O2 -std=gnu++20 {} + && ",
            "echo 'exec ./a.out \"$@\"' > .run"
        ),
        Language::C => "gcc -O2 $(find . -name '*.c') -lm && echo 'exec ./a.out \"$@\"' > .run",
        Language::Other(definition) => {
            let (build, run) = (definition.build.as_deref().unwrap_or("true"), &definition.run);
            return format!("{build} && echo 'exec {run} \"$@\"' > .run");
        }
    };
    command.into()
}

pub const RUN: &str = "sh .run";

/// Returns the assignment's `setup_config`, without its limits.
pub fn setup(package: &Package, problem: &Problem, import: &mut Import) -> anyhow::Result<Value> {
    let mut setup = json!({});
    for &language in &problem.languages {
        let block = &mut setup[language.name()];
        let folders = codes(language).iter().chain(&["default"]);
        if let Some(included) = folders
            .map(|code| package.under(&format!("include/{code}")))
            .find(|files| !files.is_empty())
        {
            let folder = format!("include/{language}");
            import.copy(included, &folder);
            block["files"] = json!({"from_folder": folder});
        }
        let (command, limits) = (build_command(language), &problem.compiler_limits);
        block["setup_commands"] =
            json!([{"name": "Compile", "command": command, "limits": limits}]);
    }
    if problem.may_have_checker
        && let Some(checker) = checker(package, problem, import)?
    {
        setup["checkers"] = json!({CHECKER: checker});
    } else {
        ensure!(
            !problem.is_interactive,
            "it is interactive, and has no output validator to talk to"
        );
    }
    Ok(setup)
}

/// Returns a program's language, or `None` if its files are in no supported language or in several.
pub fn language_of(files: &[(&str, &[u8])]) -> Option<Language> {
    let is_python_2 = |(_, content): &(_, &[u8])| {
        let first_line = String::from_utf8_lossy(
            content.split(|&byte| byte == b'\n').next().unwrap_or_default(),
        );
        first_line.starts_with("#!")
            && (first_line.contains("python2") || first_line.contains("pypy2"))
    };
    let is_used = |language: &Language| files.iter().any(|(name, _)| language.is_source(name));
    match Vec::from_iter(languages().filter(is_used))[..] {
        [only] if !files.iter().any(is_python_2) => Some(only),
        _ => None,
    }
}

fn checker(
    package: &Package,
    problem: &Problem,
    import: &mut Import,
) -> anyhow::Result<Option<Value>> {
    let (own, listed) = (package.under("output_validator"), package.under("output_validators"));
    let is_listed = own.is_empty();
    let mut files = if is_listed { listed } else { own };
    files.retain(|(_, content)| str::from_utf8(content).is_ok());
    let Some(&(first, _)) = files.first() else {
        ensure!(
            !problem.is_legacy,
            "it asks for a custom validator, and output_validators/ has none"
        );
        return Ok(None);
    };
    match first.find('/').map(|slash| &first[..=slash]) {
        Some(folder) if files.iter().all(|(name, _)| name.starts_with(folder)) => {
            files.iter_mut().for_each(|(name, _)| *name = &name[folder.len()..]);
        }
        _ => {
            let programs = files.iter().filter(|file| language_of(&[**file]).is_some()).count();
            ensure!(!is_listed || programs <= 1, "several output validators are not supported");
        }
    }
    let gives_scores = files.iter().any(|(name, content)| {
        let text = String::from_utf8_lossy(content);
        !name.ends_with(".h")
            && ["score.txt", "score_multiplier", "accept_with_score"]
                .iter()
                .any(|word| text.contains(word))
    });
    ensure!(!(problem.is_scored && gives_scores), "validators that give a score are not supported");

    let has = |wanted| files.iter().any(|&(name, _)| name == wanted);
    let language = language_of(&files);
    let (language, build, command) = match (has("build"), has("run")) {
        (true, _) => (
            language.unwrap_or(Language::Cpp),
            "chmod +x build && ./build && chmod +x run".into(),
            "./run",
        ),
        (false, true) => (language.unwrap_or(Language::Python), "chmod +x run".into(), "./run"),
        (false, false) => {
            let language =
                language.context("its output validator is in a language that is not supported")?;
            (language, build_command(language), RUN)
        }
    };
    import.copy(files, "checker");
    Ok(Some(json!({
        "language": language,
        "files": {"from_folder": "checker"},
        "build": build,
        "command": command,
        "limits": problem.checker_limits,
    })))
}

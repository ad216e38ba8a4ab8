//! Takes the commands that install packages out of a test's commands. A sandbox has no network, so the
//! packages go into the assignment's image.

use serde_json::Value;

use crate::assignment::recipes::Packages;
use crate::author::import::package::Package;

/// Returns what remains of `script`, and adds what it installs to `packages`.
pub fn without_installs(script: &str, repository: &Package, packages: &mut Packages) -> String {
    let mut is_kept = |command: &&str| !takes(command, repository, packages);
    let line = |line: &str| {
        // Anything more than a row of commands cannot be cut apart safely.
        if line.contains(['(', '{', '|', '`', '\\'])
            || line.contains(['"', '\'']) && line.contains([';', '&'])
        {
            return line.to_owned();
        }
        let chains = line
            .split(';')
            .map(|chain| Vec::from_iter(chain.split("&&").filter(&mut is_kept)).join("&&"));
        Vec::from_iter(chains.filter(|chain| !chain.trim().is_empty())).join(";")
    };
    let lines = Vec::from_iter(script.lines().map(line));
    lines.join("\n").trim().to_owned()
}

/// Returns true if `command` only installs, and notes its packages.
fn takes(command: &str, repository: &Package, packages: &mut Packages) -> bool {
    let words =
        Vec::from_iter(command.split_whitespace().map(|word| word.trim_matches(['"', '\''])));
    let start = words
        .iter()
        .position(|word| !["sudo", "python", "python3"].contains(word) && !word.starts_with('-'));
    let Some([tool, rest @ ..]) = start.map(|start| &words[start..]) else { return false };
    let operands = Vec::from_iter(
        rest.iter()
            .copied()
            .filter(|word| !word.starts_with(['-', '>']) && !word.starts_with("2>")),
    );
    let (list, names): (_, Vec<String>) = match (*tool, &operands[..]) {
        ("apt" | "apt-get", ["update"]) => return true,
        ("apt" | "apt-get", ["install", names @ ..]) => {
            (&mut packages.apt, names.iter().map(|&it| it.into()).collect())
        }
        ("pip" | "pip3", ["install", names @ ..]) if !names.contains(&".") => {
            let of_operand = |&name: &&str| match name.ends_with(".txt") {
                true => requirements(
                    &repository.text(name.trim_start_matches("./")).unwrap_or_default(),
                ),
                false => vec![name.to_owned()],
            };
            // Our Python image has pytest, and its pip is Debian's.
            let names = names
                .iter()
                .flat_map(of_operand)
                .filter(|name| !["pip", "pytest"].contains(&&**name));
            (&mut packages.pip, names.collect())
        }
        ("npm", ["install" | "i" | "ci"]) => (&mut packages.npm, dependencies(repository)),
        ("npm", ["install" | "i", names @ ..]) => {
            (&mut packages.npm, names.iter().map(|&it| it.into()).collect())
        }
        _ => return false,
    };
    for name in names {
        if !list.contains(&name) {
            list.push(name);
        }
    }
    true
}

fn requirements(text: &str) -> Vec<String> {
    let lines = text.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    lines.filter(|line| !line.is_empty() && !line.starts_with(['#', '-'])).map(Into::into).collect()
}

fn dependencies(repository: &Package) -> Vec<String> {
    let manifest: Value =
        repository.text("package.json").and_then(|it| it.parse().ok()).unwrap_or_default();
    let lists =
        ["dependencies", "devDependencies"].into_iter().filter_map(|key| manifest[key].as_object());
    lists
        .flatten()
        .map(|(name, range)| format!("{name}@{}", range.as_str().unwrap_or("*")))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn installs_become_packages_and_the_rest_stays() {
        let mut repository = Package::default();
        repository
            .add("requirements.txt", &b"\xef\xbb\xbf# ours\r\nnumpy>=1.2 # fast\r\npytest\r\n"[..])
            .unwrap();
        repository.add("package.json", &br#"{"devDependencies": {"jest": "^29"}}"#[..]).unwrap();
        let mut packages = Packages::default();
        for (script, rest) in [
            ("sudo -H pip3 install pytest", ""),
            (
                "python3 -m pip install --upgrade pip; pip install -r requirements.txt 'six<2'",
                "python3 -m pip install --upgrade pip; pip install -r requirements.txt 'six<2'",
            ),
            ("python3 -m pip install --upgrade pip\npip install -r requirements.txt 'six<2'", ""),
            ("sudo apt-get update && sudo apt-get -y install valgrind && make; npm ci", "make"),
            ("python3 setup.py build && npm test", "python3 setup.py build && npm test"),
        ] {
            assert_eq!(without_installs(script, &repository, &mut packages), rest);
        }
        assert_eq!(
            json!(packages),
            json!({"apt": ["valgrind"], "pip": ["numpy>=1.2", "six<2"], "npm": ["jest@^29"]})
        );
    }
}

//! The settings of each release, as a file and as variables.

use std::path::Path;

use super::{RELEASES, releases};
use crate::probes::local::TestDir;

/// Returns each setting's name and value, from a TOML file that has one on each line.
fn settings_in(file: &Path) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(file).unwrap();
    let pairs = text.lines().filter_map(|line| line.split_once(" = "));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[tokio::test]
async fn released_settings_are_accepted_from_a_file_and_from_the_environment() {
    let every_setting = Path::new(RELEASES).join("every-setting.toml");
    let files = releases().into_iter().map(|release| release.join("settings.toml"));
    for file in files.chain([every_setting]) {
        for excluded in ["assets.dir", "assets.s3"] {
            let mut settings = settings_in(&file);
            settings.retain(|(name, _)| !name.starts_with(excluded));
            let dir = TestDir::empty();
            let lines = settings.iter().map(|(name, value)| format!("{name} = {value}\n"));
            dir.write("settings.toml", String::from_iter(lines));
            dir.run(&["--config", "settings.toml", "schema", "assignment"], &[])
                .await
                .assert(0, &[]);

            let variables = Vec::from_iter(settings.iter().map(|(name, value)| {
                let name = format!("GRADEFLEET_{}", name.to_uppercase().replace('.', "__"));
                (name, value.replace(['[', ']', '"', ' '], ""))
            }));
            let variables = Vec::from_iter(variables.iter().map(|(name, it)| (&**name, &**it)));
            dir.run(&["schema", "assignment"], &variables).await.assert(0, &[]);
        }
    }
}

#[test]
fn the_settings_that_the_next_release_pins_are_all_that_the_manual_lists() {
    let pinned = settings_in(&Path::new(RELEASES).join("every-setting.toml"));
    let rows = include_str!("../../../docs/operator/settings.md").lines();
    let cells = rows.filter_map(|row| row.strip_prefix("| `")?.split('|').next());
    let listed = Vec::from_iter(cells.flat_map(|cell| cell.split('`').step_by(2)));
    assert!(listed.len() > 50, "{listed:?}");
    for name in listed.into_iter().map(str::trim) {
        // A row may hold `webhooks.<name>.url`, or only the `.secrets` that follows it.
        let part = name.split('<').next().unwrap();
        assert!(pinned.iter().any(|(name, _)| name.contains(part)), "{name} is not pinned");
    }
}

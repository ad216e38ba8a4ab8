//! Takes `packages` and `dockerfile` out of an assignment. They describe images that the command line
//! builds, and of which a fleet only ever learns the names.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::includes::portable;

/// The images that are built for assignments have this name.
pub const REPOSITORY: &str = "gradefleet/assignment";

#[derive(Clone)]
pub struct Recipe {
    pub language: String,
    /// The name that stands in the assignment. It is a placeholder until the image is built.
    pub image: String,
    pub source: Source,
}

#[derive(Clone)]
pub enum Source {
    /// They are added to `base`, or by default to the image that the tests would use.
    Packages {
        packages: Packages,
        base: Option<String>,
    },
    Dockerfile(PathBuf),
}

#[derive(Clone, Default, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields, expecting = "an object with lists under apt, pip or npm")]
pub struct Packages {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apt: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pip: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub npm: Vec<String>,
}

/// What one level of the assignment says. `dockerfile: false` says that there is nothing to build.
enum Stated {
    Nothing,
    NoImage,
    Source(Source),
}

/// The keys may stand in a language's block, or for all languages at the top or in `setup_config`.
pub(super) fn take_from(assignment: &mut Value, folder: &Path) -> anyhow::Result<Vec<Recipe>> {
    let names = assignment["languages"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let languages = Vec::from_iter(names.map(str::to_owned));
    let Some(top) = assignment.as_object_mut().filter(|_| !languages.is_empty()) else {
        return Ok(Vec::new());
    };
    let mut for_all = take_stated(top, folder)?;
    if let Some(setup) = top.get_mut("setup_config").and_then(Value::as_object_mut) {
        for_all = take_stated(setup, folder).context("setup_config")?.or(|| for_all);
    }
    let mut recipes = Vec::new();
    for language in languages {
        let keys = assignment["setup_config"].as_object().into_iter().flat_map(Map::keys);
        let key =
            { keys }.find(|key| key.eq_ignore_ascii_case(&language)).unwrap_or(&language).clone();
        let block = assignment
            .get_mut("setup_config")
            .and_then(|setup| setup.get_mut(&key)?.as_object_mut());
        let named =
            block.as_ref().and_then(|block| block.get("image")?.as_str()).map(str::to_owned);
        let own = block.map(|block| take_stated(block, folder)).transpose();
        let own = own.with_context(|| format!("setup_config.{key}"))?.unwrap_or(Stated::Nothing);
        if let (Stated::Nothing, Stated::Nothing, None) = (&own, &for_all, &named) {
            for_all = beside_the_assignment(folder);
        }
        let source = match (&own, &for_all) {
            (Stated::Source(Source::Dockerfile(_)), _) if named.is_some() => {
                bail!("setup_config.{key} has both an image and a dockerfile")
            }
            (Stated::Nothing, Stated::Source(Source::Dockerfile(_))) if named.is_some() => continue,
            (Stated::Source(source), _) | (Stated::Nothing, Stated::Source(source)) => {
                source.clone()
            }
            _ => continue,
        };
        let source = match source {
            Source::Packages { packages, .. } => Source::Packages { packages, base: named },
            dockerfile => dockerfile,
        };
        // Anything else in these places is refused when the assignment is parsed.
        let is_open = |value: &Value| value.is_null() || value.is_object();
        if is_open(&assignment["setup_config"]) && is_open(&assignment["setup_config"][&key]) {
            let image = format!("{REPOSITORY}:unbuilt-{}-", recipes.len());
            assignment["setup_config"][&key]["image"] = json!(image);
            recipes.push(Recipe { language, image, source });
        }
    }
    Ok(recipes)
}

impl Stated {
    fn or(self, other: impl FnOnce() -> Self) -> Self {
        if matches!(self, Self::Nothing) { other() } else { self }
    }
}

fn take_stated(level: &mut Map<String, Value>, folder: &Path) -> anyhow::Result<Stated> {
    let [packages, dockerfile] =
        ["packages", "dockerfile"].map(|key| level.shift_remove(key).filter(|it| !it.is_null()));
    Ok(match (packages, dockerfile) {
        (None, None) => Stated::Nothing,
        (None, Some(Value::Bool(false))) => Stated::NoImage,
        (None, Some(Value::String(name))) => {
            let file = folder.join(portable(&name));
            ensure!(file.is_file(), "dockerfile: there is no file {name}");
            Stated::Source(Source::Dockerfile(file))
        }
        (None, Some(_)) => bail!("dockerfile must be a path, or false"),
        (Some(listed), None | Some(Value::Bool(false))) => {
            let packages = Packages::deserialize(listed).context("packages")?;
            let mut names = packages.apt.iter().chain(&packages.pip).chain(&packages.npm);
            if let Some(odd) = names.find(|name| name.trim().is_empty() || name.starts_with('-')) {
                bail!("packages: '{odd}' is not a package's name. For options, write a Dockerfile");
            }
            Stated::Source(Source::Packages { packages, base: None })
        }
        (Some(_), Some(_)) => bail!("packages and dockerfile exclude each other"),
    })
}

/// An assignment may share its folder with a project that has a Dockerfile for some other purpose. So
/// only one that builds on our images is taken without being named.
fn beside_the_assignment(folder: &Path) -> Stated {
    let file = folder.join("Dockerfile");
    let Ok(text) = fs::read(&file) else { return Stated::NoImage };
    let is_from_ours = |line: &str| {
        line.trim_start_matches(['\u{feff}', ' ', '\t']).to_lowercase().starts_with("from")
            && line.contains("gradefleet/")
    };
    if String::from_utf8_lossy(&text).lines().any(is_from_ours) {
        return Stated::Source(Source::Dockerfile(file));
    }
    eprintln!(
        "Warning: The Dockerfile beside the assignment is not used, because it starts from no gradefleet image. \
         To use it, add `dockerfile: Dockerfile` to the assignment. To be rid of this warning, add `dockerfile: false`."
    );
    Stated::NoImage
}

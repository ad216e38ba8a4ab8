//! Reads and checks the settings. A TOML file overrides the defaults, and the environment overrides
//! the file.

use std::path::Path;

use config::builder::DefaultState;
use config::{ConfigBuilder, ConfigError};
use gradefleet_engine::language::Language;
use gradefleet_engine::limits::{Ceilings, DEFAULT_FOLDER_MB};
use gradefleet_engine::platform::TOOLCHAINS;
use url::Url;

use super::variable_names::misspellings;
use super::{Auth, Settings};

#[derive(Debug, thiserror::Error)]
#[error("the settings are not usable: {0}")]
pub struct SettingsError(String);

impl Settings {
    /// Reads the settings from a TOML file, if there is one, and from this process's environment.
    pub fn load(file: Option<&Path>) -> Result<Self, SettingsError> {
        Self::from_sources(file, environment())
    }

    /// Works like [`Self::load`], but hands misspelt variables to `warn` and goes on without them.
    /// It suits short commands, whose user sees the warning.
    pub fn load_leniently(file: Option<&Path>, warn: fn(String)) -> Result<Self, SettingsError> {
        let variables = environment();
        misspellings(&variables).into_iter().for_each(warn);
        Self::merge(file, variables)
    }

    /// Works like [`Self::load`], with `variables` in place of the process's environment.
    pub fn from_sources(
        file: Option<&Path>,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, SettingsError> {
        let variables = Vec::from_iter(variables);
        let misspellings = misspellings(&variables);
        if !misspellings.is_empty() {
            return Err(SettingsError(misspellings.join("; ")));
        }
        Self::merge(file, variables)
    }

    fn merge(file: Option<&Path>, variables: Vec<(String, String)>) -> Result<Self, SettingsError> {
        let variables = config::Map::from_iter(variables);
        let defaults = openai_defaults(&variables);
        // Clients and Kubernetes set other variables with this prefix.
        let is_setting =
            |(name, _): &(String, _)| name.contains("__") || name == "GRADEFLEET_NAMESPACE";
        let environment = config::Environment::with_prefix("GRADEFLEET")
            .prefix_separator("_")
            .separator("__")
            .ignore_empty(true)
            .source(Some(variables.into_iter().filter(is_setting).collect()));
        let file = file.map(|path| config::File::from(path).format(config::FileFormat::Toml));
        let settings: Self = defaults
            .and_then(|all| all.add_source(Vec::from_iter(file)).add_source(environment).build())
            .and_then(config::Config::try_deserialize)
            .map_err(|error| SettingsError(error.to_string()))?;
        let problem = settings.problem().map(String::from).or(settings.image_of_nothing());
        problem.map_or(Ok(settings), |problem| Err(SettingsError(problem)))
    }

    /// Complains of a key of `sandbox.images` that would never be looked up.
    fn image_of_nothing(&self) -> Option<String> {
        let (known, mut keys) = (self.languages.all(), self.sandbox.images.keys());
        let unknown = keys.find(|key| !known.contains(key) && !TOOLCHAINS.contains(&key.name()))?;
        Some(format!(
            "sandbox.images.{unknown} is for none of the languages: {}",
            Language::list(known)
        ))
    }

    /// Returns the first rule that the settings break, among those that their types cannot hold.
    fn problem(&self) -> Option<&'static str> {
        let plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        let Auth { staff_tokens, submit_tokens, signing_secrets, jwks_url, issuer } = &self.auth;
        let mut tokens = staff_tokens.iter().chain(submit_tokens).chain(signing_secrets);
        let Ceilings {
            max_run_s,
            max_memory_mb,
            max_output_kb,
            max_folder_mb,
            submission_s,
            job_s,
        } = self.limits;
        let rules = [
            (
                (1..=100).contains(&self.namespace.len()) && self.namespace.chars().all(plain),
                "namespace must be 1 to 100 letters, digits, '-', '_' or '.'",
            ),
            (tokens.all(|token| !token.0.trim().is_empty()), "auth must not list an empty token"),
            (
                jwks_url.as_ref().is_none_or(is_http),
                "auth.jwks_url must start with https:// or http://",
            ),
            (issuer.is_none() || jwks_url.is_some(), "auth.issuer needs auth.jwks_url"),
            (!self.delivery.retry_delays_s.is_empty(), "delivery.retry_delays_s must not be empty"),
            (self.sandbox.cpus >= 0.01, "sandbox.cpus must be at least 0.01"),
            (
                self.assets.dir.is_none() || self.assets.s3.is_none(),
                "assets.dir and assets.s3 exclude each other",
            ),
            (
                self.assets.s3.as_ref().is_none_or(|s3| !s3.bucket.is_empty()),
                "assets.s3 needs a bucket",
            ),
            // The frame in which a file enters a sandbox can hold no more.
            (self.assets.max_mb < 4096, "assets.max_mb must be below 4096"),
            (
                max_run_s > 0 && max_output_kb > 0 && submission_s > 0,
                "limits must be greater than zero",
            ),
            (
                job_s.is_none_or(|job_s| job_s > submission_s),
                "limits.job_s must be more than limits.submission_s",
            ),
            (
                self.ai.base_url.as_ref().is_none_or(is_http),
                "ai.base_url must start with http:// or https://",
            ),
            (
                self.telemetry.otlp_endpoint.as_ref().is_none_or(is_http),
                "telemetry.otlp_endpoint must start with http:// or https://",
            ),
            (!self.worker.lanes.is_empty(), "worker.lanes must not be empty"),
            (
                self.webhooks.keys().all(|name| name.chars().all(plain)),
                "the names under webhooks must be letters, digits, '-', '_' or '.'",
            ),
            (
                self.http
                    .cors_origins
                    .iter()
                    .all(|url| url.origin().is_tuple() && url.path() == "/"),
                "http.cors_origins must be origins, such as https://lms.example.org",
            ),
            (max_memory_mb >= 8, "limits.max_memory_mb must be at least 8"),
            (max_folder_mb >= DEFAULT_FOLDER_MB, "limits.max_folder_mb must be at least 128"),
        ];
        rules.into_iter().find(|(holds, _)| !holds).map(|(_, problem)| problem)
    }
}

fn environment() -> Vec<(String, String)> {
    let text = |value: std::ffi::OsString| value.to_string_lossy().into_owned();
    std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

/// Makes the variables that OpenAI's own clients read the defaults of our `ai` settings.
fn openai_defaults(
    variables: &config::Map<String, String>,
) -> Result<ConfigBuilder<DefaultState>, ConfigError> {
    let variable = |name: &str| variables.get(name).filter(|value| !value.is_empty()).cloned();
    let builder =
        config::Config::builder().set_default("ai.api_key", variable("OPENAI_API_KEY"))?;
    let Some(address) = variable("OPENAI_BASE_URL") else { return Ok(builder) };
    // The variable may be meant for another program, so a bad value stops only what needs a model.
    // It leaves no address: the built-in one would send the key and students' code elsewhere.
    let is_usable = Url::parse(&address).is_ok_and(|url| is_http(&url));
    builder.set_default("ai.base_url", is_usable.then_some(address))
}

fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::Secret;

    fn load(toml: &str, variables: &[(&str, &str)]) -> Result<Settings, SettingsError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, toml).unwrap();
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Settings::from_sources(Some(file.path()), variables)
    }

    #[test]
    fn the_environment_overrides_the_file_which_overrides_the_defaults() {
        let settings = load(
            "\u{feff}namespace = 'file'\r\n[worker]\r\nslots = 3\r\n[sandbox.images]\r\nc = 'gcc:14'\r\n",
            &[
                ("GRADEFLEET_NAMESPACE", "007"),
                ("GRADEFLEET_SANDBOX__IMAGES__PYTHON", "course/python"),
                ("GRADEFLEET_DELIVERY__RETRY_DELAYS_S", "2, 4"),
                ("GRADEFLEET_LIMITS__SUBMISSION_S", "90"),
                ("GRADEFLEET_URL", "a client's"),
                ("GRADEFLEET_SERVICE_HOST", "Kubernetes's"),
            ],
        )
        .unwrap();

        assert_eq!(settings.namespace, "007");
        assert_eq!(settings.worker.slots.get(), 3);
        assert_eq!(Vec::from_iter(settings.sandbox.images.values()), ["course/python", "gcc:14"]);
        assert_eq!(settings.delivery.retry_delays_s, [2, 4]);
        assert_eq!(settings.limits, Ceilings { submission_s: 90, ..Ceilings::default() });
        assert_eq!(settings.http.listen, "127.0.0.1:8000");
    }

    #[test]
    fn tokens_stay_as_typed_and_out_of_debug_output() {
        let variables = [("GRADEFLEET_AUTH__STAFF_TOKENS", "0071, 1e50,")];
        let auth = load("auth.submit_tokens = ['a,b']", &variables).unwrap().auth;

        let tokens = auth.staff_tokens.iter().chain(&auth.submit_tokens).map(Secret::expose);
        assert_eq!(Vec::from_iter(tokens), ["0071", "1e50", "a,b"]);
        assert!(!format!("{auth:?}").contains("0071"));
    }

    #[test]
    fn the_usual_openai_variables_yield_to_our_own_settings() {
        let usual = [("OPENAI_BASE_URL", "http://127.0.0.1:1/v1"), ("OPENAI_API_KEY", "usual")];
        let ai = load("ai.api_key = 'ours'", &usual).unwrap().ai;
        assert_eq!(
            (ai.base_url.unwrap().as_str(), ai.api_key.unwrap().expose()),
            (usual[0].1, "ours")
        );
        assert!(load("", &[("OPENAI_API_KEY", "")]).unwrap().ai.api_key.is_none());
    }

    #[test]
    fn a_bad_openai_base_url_leaves_no_address_unless_we_have_our_own() {
        for address in ["localhost:8080/v1", "not an address"] {
            let inherited = [("OPENAI_BASE_URL", address)];
            let refusal = load("", &inherited).unwrap().ai.endpoint().unwrap_err();
            assert!(refusal.contains("OPENAI_BASE_URL"), "{refusal}");
            let ai = load("ai.base_url = 'http://127.0.0.1:1/v1'", &inherited).unwrap().ai;
            assert_eq!(ai.endpoint().unwrap().as_str(), "http://127.0.0.1:1/v1");
        }
        assert_eq!(load("", &[]).unwrap().ai.endpoint().unwrap().domain(), Some("api.openai.com"));
    }

    #[test]
    fn a_bad_setting_is_named() {
        for (variable, value, named) in [
            ("GRADEFLEET_WORKER__SLOT", "2", "slot"),
            ("GRADEFLEET_WORKER_SLOTS", "2", "GRADEFLEET_WORKER__SLOTS"),
            ("GRADEFLEET_WORKER__SLOTS", "0", "worker.slots"),
            ("GRADEFLEET_WORKER__SLOTS", "many", "worker.slots"),
            ("GRADEFLEET_SANDBOX__ISOLATION", "none", "sandbox.isolation"),
            ("GRADEFLEET_SANDBOX__IMAGES__COBOL", "gnucobol", "cobol"),
            ("GRADEFLEET_LANGUAGES__RUBY__RUN", "ruby main.rb", "extensions"),
            ("GRADEFLEET_AI__BASE_URL", "localhost:8080/v1", "ai.base_url"),
            ("GRADEFLEET_HTTP__CORS_ORIGINS", "*", "cors_origins"),
            ("GRADEFLEET_NAMESPACE", "a:b", "namespace"),
            ("GRADEFLEET_WORKER__LANES", "bulk, fast", "worker.lanes"),
            ("GRADEFLEET_WORKER__LANES", ",", "worker.lanes"),
            ("GRADEFLEET_TELEMETRY__OTLP_ENDPOINT", "collector:4318", "telemetry.otlp_endpoint"),
            ("GRADEFLEET_ASSETS__S3__REGION", "here", "bucket"),
        ] {
            let refusal = load("", &[(variable, value)]).unwrap_err().to_string();
            assert!(refusal.contains(named), "{refusal}");
        }
    }
}

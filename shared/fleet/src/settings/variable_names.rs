//! Finds environment variables that would name a setting if their underscores were right.
//!
//! Clients and Kubernetes set other variables that start with `GRADEFLEET_`, so an unknown name is
//! not an error in itself. But to ignore `GRADEFLEET_AUTH_STAFF_TOKENS` would be to start without
//! tokens. The right names come from the JSON Schema of [`Settings`], so no list is kept here.

use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Settings;

const PREFIX: &str = "GRADEFLEET_";
/// This stands for a part of a name that the operator chooses, such as a webhook's name.
const WILDCARD: &str = "*";

/// Returns a message for each misspelt variable. It omits the value, which may be a secret.
pub(super) fn misspellings(variables: &[(String, String)]) -> Vec<String> {
    let variable =
        |name: String| format!("{PREFIX}{}", name.replace('.', "__").to_ascii_uppercase());
    let patterns = Vec::from_iter(Settings::names().into_iter().map(variable));
    let message = |name: &str| {
        // The case of a variable's name does not matter to the loader.
        let given = name.to_ascii_uppercase();
        let meant = patterns.iter().find_map(|pattern| respell(&given, pattern))?;
        (meant != given).then(|| format!("{name} is not a setting: rename it to {meant}"))
    };
    // An empty variable counts as unset.
    let set = variables.iter().filter(|(_, value)| !value.is_empty());
    set.filter_map(|(name, _)| message(name)).collect()
}

impl Settings {
    /// Lists each setting by its dotted name, with `*` for a part that the operator chooses.
    pub fn names() -> Vec<String> {
        let generator = SchemaSettings::default().with(|schema| schema.inline_subschemas = true);
        names_within(generator.into_generator().into_root_schema_for::<Self>().as_value(), &[])
    }
}

fn names_within(schema: &Value, path: &[&str]) -> Vec<String> {
    let named = schema["properties"].as_object().into_iter().flatten();
    let named = named.map(|(key, child)| (key.as_str(), child));
    let any_key = schema.get("additionalProperties").filter(|child| child.is_object());
    let children = Vec::from_iter(named.chain(any_key.map(|child| (WILDCARD, child))));
    if children.is_empty() {
        return vec![path.join(".")];
    }
    let descend = |(key, child)| names_within(child, &[path, &[key]].concat());
    children.into_iter().flat_map(descend).collect()
}

/// Returns `name` with the underscores of `pattern`, if the two differ in nothing else.
fn respell(name: &str, pattern: &str) -> Option<String> {
    let Some((start, end)) = pattern.split_once(WILDCARD) else {
        return letters(name).eq(letters(pattern)).then(|| pattern.to_owned());
    };
    let rest = letters(start)
        .try_fold(name, |rest, letter| rest.trim_start_matches('_').strip_prefix(letter))?;
    let rest = letters(end)
        .try_rfold(rest, |rest, letter| rest.trim_end_matches('_').strip_suffix(letter))?;
    let chosen = rest.trim_matches('_');
    // Kubernetes adds these words to the name of a service.
    let is_a_link = end.is_empty() && matches!(chosen.split('_').next(), Some("PORT" | "SERVICE"));
    (!chosen.is_empty() && !chosen.contains("__") && !is_a_link)
        .then(|| format!("{start}{chosen}{end}"))
}

fn letters(name: &str) -> impl DoubleEndedIterator<Item = char> {
    name.chars().filter(|&letter| letter != '_')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(name: &str, value: &str) -> Vec<String> {
        misspellings(&[(name.into(), value.into())])
    }

    #[test]
    fn a_variable_with_the_wrong_underscores_is_told_its_right_name() {
        for (given, meant) in [
            ("_AUTH_STAFF_TOKENS", "AUTH__STAFF_TOKENS"),
            ("_auth_staff_tokens", "AUTH__STAFF_TOKENS"),
            ("_AUTH__STAFF__TOKENS", "AUTH__STAFF_TOKENS"),
            ("_AUTH___STAFF_TOKENS", "AUTH__STAFF_TOKENS"),
            ("_AUTH__STAFFTOKENS", "AUTH__STAFF_TOKENS"),
            ("AUTH__STAFF_TOKENS", "AUTH__STAFF_TOKENS"),
            ("__NAMESPACE", "NAMESPACE"),
            ("_NAMESPACE_", "NAMESPACE"),
            ("_REDIS_URL", "REDIS__URL"),
            ("_WORKER_LANES", "WORKER__LANES"),
            ("_LOG_FORMAT", "LOG__FORMAT"),
            ("_LIMITS_JOB_S", "LIMITS__JOB_S"),
            ("_ASSETS_S3_BUCKET", "ASSETS__S3__BUCKET"),
            ("_SANDBOX_IMAGES_PYTHON", "SANDBOX__IMAGES__PYTHON"),
            ("_WEBHOOKS_LMS_URL", "WEBHOOKS__LMS__URL"),
            ("_WEBHOOKS__OLD_LMS_SECRETS", "WEBHOOKS__OLD_LMS__SECRETS"),
        ] {
            let expected =
                format!("GRADEFLEET{given} is not a setting: rename it to GRADEFLEET_{meant}");
            assert_eq!(messages(&format!("GRADEFLEET{given}"), "hush"), [expected]);
            assert_eq!(messages(&format!("GRADEFLEET{given}"), ""), [""; 0]);
            assert_eq!(messages(&format!("GRADEFLEET_{meant}"), "hush"), [""; 0]);
        }
    }

    #[test]
    fn the_variables_of_clients_and_of_kubernetes_are_left_alone() {
        let services = ["", "_REDIS", "_AMQP", "_HTTP", "_WORKER", "_WEBHOOKS", "_SANDBOX_IMAGES"];
        let links = ["PORT", "SERVICE_HOST", "SERVICE_PORT_HTTP", "PORT_6379_TCP_ADDR"];
        let injected = services.iter().flat_map(|name| links.map(|link| format!("{name}_{link}")));
        for name in injected.chain(["_URL", "_TOKEN", "_CONFIG"].map(String::from)) {
            assert_eq!(messages(&format!("GRADEFLEET{name}"), "value"), [""; 0]);
        }
        assert_eq!(messages("REDIS_URL", "value"), [""; 0]);
    }
}

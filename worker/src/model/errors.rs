//! Explains an error from the model's endpoint, and decides whether asking again can help.

use gradefleet_engine::json::quote;
use gradefleet_engine::platform::PlatformError;
use reqwest::StatusCode;
use serde_json::Value;

/// Returns the cause of an error that is known to last, in words that a student may read.
pub fn lasting_cause(status: StatusCode, reply: &Value, model: &str) -> Option<String> {
    let error = error_in(reply);
    let code = error["code"].as_str().unwrap_or_default();
    let message = error["message"].as_str().or(error.as_str()).unwrap_or_default().to_lowercase();
    // Compatible servers have no code for an unknown model, and each has its own words.
    let is_unknown_model = ["model_not_found", "DeploymentNotFound"].contains(&code)
        || error["type"] == "invalid_model"
        || match status.as_u16() {
            400 => error["param"] == "model" || message.contains("valid model"),
            404 | 410 => message.contains("model"),
            _ => false,
        };
    // A spent quota has the same status as a rate limit, which does pass.
    let is_out_of_quota = error["type"] == "insufficient_quota"
        || ["insufficient_quota", "credit_balance_exhausted"].contains(&code)
        || code.ends_with("_spend_limit_exceeded")
        || code.ends_with("_usage_limit_exceeded")
        || status == StatusCode::PAYMENT_REQUIRED;
    Some(match code {
        _ if is_unknown_model => format!(
            "its endpoint does not offer the model {}, which may be retired or misspelt: \
             set ai.model to one that it offers",
            quote(model)
        ),
        _ if is_out_of_quota => {
            "the account's quota is spent: add credit or raise its spending limit".into()
        }
        "context_length_exceeded" => "the files are too long for the model".into(),
        "content_filter" | "invalid_prompt" => {
            "the provider's content filter refused the request".into()
        }
        _ => return None,
    })
}

/// Judges an error that has no known cause by its status.
pub fn of_status(status: StatusCode) -> PlatformError {
    let cause = format!("its endpoint answered {status}");
    match status.as_u16() {
        200..=299 => PlatformError::Unavailable("its endpoint reported a failure".into()),
        408 | 429 | 500.. => PlatformError::Unavailable(cause),
        401 => PlatformError::Refused(cause + ": check ai.api_key"),
        404 => PlatformError::Refused(cause + ": check ai.base_url, ai.protocol and ai.model"),
        _ => PlatformError::Refused(cause),
    }
}

/// Returns whether the endpoint refused the request for its `store` field.
pub fn rejects_store(status: StatusCode, reply: &Value) -> bool {
    matches!(status.as_u16(), 400 | 422)
        && reply.to_string().split(|it: char| !it.is_alphanumeric()).any(|word| word == "store")
}

/// Finds the error in a reply. OpenAI puts it under `error`, and others in a list or at the top.
pub fn error_in(reply: &Value) -> &Value {
    let reply = reply.get(0).unwrap_or(reply);
    reply.get("error").unwrap_or(reply)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cause(status: u16, reply: Value) -> String {
        lasting_cause(StatusCode::from_u16(status).unwrap(), &reply, "old").unwrap_or_default()
    }

    #[test]
    fn an_unknown_model_is_recognised_in_the_forms_that_servers_give_it() {
        for (status, reply) in [
            (400, json!({"error": {"code": "model_not_found"}})),
            (403, json!({"error": {"code": "model_not_found"}})),
            (404, json!({"error": {"code": "DeploymentNotFound"}})),
            (404, json!({"error": "model 'old' not found"})),
            (404, json!({"message": "The model `old` does not exist.", "code": 404})),
            (404, json!([{"error": {"code": 404, "message": "models/old is not found"}}])),
            (400, json!({"error": {"message": "old is not a valid model ID", "code": 400}})),
        ] {
            let said = cause(status, reply);
            assert!(said.contains("'old'") && said.contains("ai.model"), "{status}: {said}");
        }
    }

    #[test]
    fn a_spent_quota_lasts_and_a_rate_limit_does_not() {
        for code in
            ["insufficient_quota", "credit_balance_exhausted", "project_spend_limit_exceeded"]
        {
            assert!(cause(429, json!({"error": {"code": code}})).contains("quota"), "{code}");
        }
        for (status, code) in [(429, "rate_limit_exceeded"), (429, "slow_down"), (503, "busy")] {
            let error = json!({"code": code, "message": "The model has used this minute's quota."});
            assert_eq!(cause(status, json!({"error": error})), "");
        }
    }
}

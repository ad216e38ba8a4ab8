//! Writes the request and reads the reply in each of OpenAI's two protocols.

use gradefleet_engine::platform::PlatformError;
use gradefleet_engine::prompt::Prompt;
use gradefleet_fleet::settings::AiProtocol;
use serde_json::{Value, json};

const SCHEMA_NAME: &str = "grading_results";

/// Returns the route and the body. It sets no temperature and no limit on tokens, since reasoning
/// models refuse the first and spend the second on reasoning.
pub fn request(protocol: AiProtocol, model: &str, prompt: &Prompt) -> (&'static str, Value) {
    let messages = json!([
        {"role": "system", "content": prompt.system},
        {"role": "user", "content": prompt.user},
    ]);
    let mut format = json!({"name": SCHEMA_NAME, "strict": true, "schema": prompt.schema});
    match protocol {
        AiProtocol::Responses => {
            format["type"] = "json_schema".into();
            ("responses", json!({"model": model, "input": messages, "text": {"format": format}}))
        }
        AiProtocol::ChatCompletions => {
            let format = json!({"type": "json_schema", "json_schema": format});
            let body = json!({"model": model, "messages": messages, "response_format": format});
            ("chat/completions", body)
        }
    }
}

/// Returns the model's answer. A refusal or a cut-off reply is final: the same request would cost
/// as much again, and most likely end the same way.
pub fn text_of(protocol: AiProtocol, reply: &Value) -> Result<&str, PlatformError> {
    let (cut_off_by, refusal, text) = match protocol {
        AiProtocol::Responses => {
            // A model may say what it is about to do, in a message before its answer.
            let is_answer = |it: &&Value| it["type"] == "message" && it["phase"] != "commentary";
            let message = items(&reply["output"]).find(is_answer).unwrap_or(&Value::Null);
            let part = |kind: &str| items(&message["content"]).find(|it| it["type"] == kind);
            let reason = reply["incomplete_details"]["reason"].as_str().unwrap_or_default();
            (
                (reply["status"] == "incomplete").then_some(reason),
                part("refusal").map(|it| it["refusal"].as_str().unwrap_or_default()),
                part("output_text").and_then(|it| it["text"].as_str()),
            )
        }
        AiProtocol::ChatCompletions => {
            let choice = &reply["choices"][0];
            let is_early = |it: &&str| ["length", "model_length", "content_filter"].contains(it);
            (
                choice["finish_reason"].as_str().filter(is_early),
                choice["message"]["refusal"].as_str().filter(|it| !it.is_empty()),
                choice["message"]["content"].as_str(),
            )
        }
    };
    let cause = match (refusal, cut_off_by) {
        (Some(words), _) => {
            // The model's words may name hidden tests, so students do not get them.
            tracing::info!("the model refused: {:.500}", format!("{words:?}"));
            "the model refused to answer"
        }
        (_, Some("max_output_tokens" | "length" | "model_length")) => {
            "its reply was cut off at the model's length limit"
        }
        (_, Some("content_filter")) => "its reply was cut off by the provider's content filter",
        (_, Some(reason)) => {
            tracing::warn!("the model's reply is incomplete: {:.100}", format!("{reason:?}"));
            "its reply was cut off before it was complete"
        }
        (None, None) => {
            return text.ok_or_else(|| PlatformError::Unavailable("its reply has no text".into()));
        }
    };
    Err(PlatformError::Refused(cause.into()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

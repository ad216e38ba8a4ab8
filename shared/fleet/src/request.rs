//! Defines the queue message that asks for a submission to be graded, with its id and its lane.

use std::fmt;

use gradefleet_engine::assignment::input::AssignmentInput;
use gradefleet_engine::input::format::*;
use gradefleet_engine::json::{Field, Invalid, Object};
use gradefleet_engine::limits::Ceilings;
pub use gradefleet_engine::submission::MAX_REQUEST_BYTES;
use gradefleet_engine::submission::Submission;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::json;
use serde_json::value::RawValue;
use strum::{EnumString, IntoStaticStr};

use crate::{SCHEMA_VERSION, digest};

/// The `kind` of a request that runs a program without grading it.
pub(crate) const EXECUTE: &str = "execute";
const MAX_ID_BYTES: usize = 200;

/// The queue in which a request waits. Workers take interactive work before bulk work.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Lane {
    #[default]
    Interactive,
    Bulk,
}

impl Lane {
    pub const ALL: [Self; 2] = [Self::Interactive, Self::Bulk];

    /// The name is also the lane's routing key.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    fn format<'a>() -> Format<'a, Self> {
        let read = |field: &Field| {
            Self::named(&field.string()?).ok_or_else(|| field.mistyped("'interactive' or 'bulk'"))
        };
        Format::new(Shape::Text, |generator| generator.subschema_for::<Self>().to_value(), read)
    }
}

json_object! {
    /// One student's work on one assignment.
    pub struct SubmissionInput {
        /// The engine reads these keys when the submission is admitted.
        _submission: () = flatten(Submission::keys().unread()),
        /// The queue in which it waits. In a queue message, the routing key decides instead.
        pub lane: Lane = or_default(Lane::format()),
    }
    .example(|| json!({
        "external_assignment_id": "hello", "external_user_id": "1", "username": "student-1",
        "files": [{"filename": "main.py", "content": "print('hello')"}],
    }))
}

/// The id of one run. A caller that chooses it can send a request twice and have it graded once.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct RequestId(String);

impl RequestId {
    /// Describes a valid id, for error messages.
    pub const RULE: &str = "1 to 200 bytes of text without control characters";

    pub fn new(id: &str) -> Option<Self> {
        let fits = (1..=MAX_ID_BYTES).contains(&id.len()) && !id.contains(char::is_control);
        fits.then(|| Self(id.to_owned()))
    }

    pub fn random() -> Self {
        Self(uuid::Uuid::new_v4().to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'de> Deserialize<'de> for RequestId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let id = Self::new(&String::deserialize(deserializer)?);
        id.ok_or_else(|| de::Error::custom(format!("a request id must be {}", Self::RULE)))
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// A request to grade a submission. The submission and the assignment stay raw JSON, exactly as
/// their sender wrote them, until the engine reads them.
#[derive(Debug, Serialize)]
pub struct GradingRequest<'a> {
    schema_version: u64,
    pub request_id: &'a RequestId,
    pub submission: &'a RawValue,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assignment: Option<&'a RawValue>,
}

impl<'a> GradingRequest<'a> {
    pub fn new(
        request_id: &'a RequestId,
        submission: &'a RawValue,
        assignment: Option<&'a RawValue>,
    ) -> Self {
        Self { schema_version: SCHEMA_VERSION, request_id, submission, assignment }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a request holds only JSON")
    }

    /// Hashes the request's content, to tell a repeated request from a reused request id.
    pub fn digest(&self) -> String {
        digest::of_values([self.submission, self.assignment.unwrap_or(RawValue::NULL)])
    }
}

// All but the id are deferred, because a message with a valid id is given a result in any case.
json_object! {
    /// A message to the requests exchange.
    pub(crate) struct GradingRequestInput<'a> {
        /// The caller's own id. The same id with the same content is graded once.
        request_id: RequestId = required(request_id()),
        schema_version: Deferred<'a, u64> = required(schema_version()).deferred(),
        /// `grade` by default. An `execute` is answered at its `reply_to`, and is not stored.
        is_execution as "kind": Deferred<'a, bool> =
            or_default(choice(&[("grade", false), (EXECUTE, true)])).deferred(),
        submission: Deferred<'a, Field<'a>> = required(any()).deferred(),
        /// An assignment for this request alone. By default, the saved one that the submission
        /// names is used.
        assignment: Option<Field<'a>> =
            optional(AssignmentInput::format(&Ceilings::HIGHEST).unread()),
        /// For `execute`: a Unix time after which the program is not started.
        pub not_after: Deferred<'a, Option<u64>> = optional(integer(0, u64::MAX)).deferred(),
    }
}

fn request_id<'a>() -> Format<'a, RequestId> {
    let text = string().keyword("minLength", 1).keyword("maxLength", MAX_ID_BYTES);
    text.then(|id, field| RequestId::new(&id).ok_or_else(|| field.mistyped(RequestId::RULE)))
}

fn schema_version<'a>() -> Format<'a, u64> {
    any().keyword("const", SCHEMA_VERSION).then(|_, field| {
        let version = field.integer(SCHEMA_VERSION, SCHEMA_VERSION);
        version.map_err(|_| field.mistyped(&SCHEMA_VERSION.to_string()))
    })
}

/// A queue message of which only the request id has been checked. With that id, the message can be
/// given a failed result even if the rest of it is invalid.
pub struct Envelope<'a> {
    pub request_id: RequestId,
    message: Object<'a>,
}

impl<'a> Envelope<'a> {
    pub fn open(message: &'a [u8]) -> Result<Self, Invalid> {
        let message = Field::parse(message)?.object()?;
        let request_id = GradingRequestInput::keys().read(&message)?.request_id;
        Ok(Self { request_id, message })
    }

    /// Looks up the message's keys. Each is checked when it is read.
    pub(crate) fn input(&self) -> Result<GradingRequestInput<'a>, Invalid> {
        GradingRequestInput::keys().read(&self.message)
    }

    pub fn is_execution(&self) -> bool {
        self.input().and_then(|input| input.is_execution.read()).unwrap_or(false)
    }

    /// Checks the rest of the message's outer fields, and its size.
    pub fn request(&self) -> Result<GradingRequest<'_>, Invalid> {
        let input = self.input()?;
        input.schema_version.read()?;
        input.is_execution.read()?;
        let submission = input.submission.read()?.raw();
        let assignment = input.assignment.as_ref().map(Field::raw);
        let size = submission.get().len() + assignment.map_or(0, |raw| raw.get().len());
        if size > MAX_REQUEST_BYTES {
            return Err(self.message.whole.invalid("is larger than 15 MiB"));
        }
        Ok(GradingRequest::new(&self.request_id, submission, assignment))
    }

    /// Returns the request's digest, or a hash of the whole text if the message is malformed.
    pub fn digest(&self) -> String {
        let of_whole = |_| digest::of_text(self.message.whole.raw().get());
        self.request().map_or_else(of_whole, |request| request.digest())
    }

    /// Returns the submission if it is an object, even if the rest of the message is malformed.
    pub(crate) fn submission(&self) -> Option<Object<'a>> {
        self.input().ok()?.submission.given()?.object().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_request_reads_back_with_its_digest() {
        let id = RequestId::new("week 1/ação").unwrap();
        let submission = serde_json::from_str(r#"{"metadata": {"n": 1.10}}"#).unwrap();
        let request = GradingRequest::new(&id, submission, None);
        let bytes = request.to_bytes();

        assert_eq!(
            str::from_utf8(&bytes).unwrap(),
            r#"{"schema_version":1,"request_id":"week 1/ação","submission":{"metadata": {"n": 1.10}}}"#
        );
        assert_eq!(Envelope::open(&bytes).unwrap().digest(), request.digest());
    }

    #[test]
    fn a_malformed_message_keeps_its_id_where_it_has_one() {
        for (message, refusal) in [
            (r#"{"request_id": "r"}"#, "schema_version is required"),
            (r#"{"request_id": "r", "schema_version": 2}"#, "schema_version must be 1, not 2"),
            (r#"{"request_id": "r", "schema_version": 1}"#, "submission is required"),
            (r#"{"request_id": "r", "schema_version": 1, "kind": "x"}"#, "kind must be 'grade'"),
        ] {
            let envelope = Envelope::open(message.as_bytes()).unwrap();
            assert!(envelope.request().unwrap_err().to_string().starts_with(refusal), "{message}");
        }
        for message in ["", "[]", "{}", r#"{"request_id": ""}"#, r#"{"request_id": "a\nb"}"#] {
            assert!(Envelope::open(message.as_bytes()).is_err(), "{message}");
        }
    }
}

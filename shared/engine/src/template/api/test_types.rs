//! Declares the test types that send one request to the student's server.

use std::sync::Arc;

use http::{HeaderName, HeaderValue};
use serde_json::value::RawValue;

use super::RequestTest;
use super::call::{Call, CallInput, header_list};
use super::expectation::Expectation;
use crate::check::{Check, TestType, parameters};
use crate::input::format::*;
use crate::input::json::Invalid;

pub const ALL: &[TestType] =
    &[HEALTH_CHECK, CHECK_STATUS_CODE, CHECK_RESPONSE_JSON, VALIDATE_HEADERS];

const HEALTH_CHECK: TestType = TestType {
    name: "health_check",
    about: "The status is 200, after any redirects.",
    parameters: CallInput::PARAMETERS,
    read: |given, _| request_test(CallInput::keys().read(given)?, Expectation::Healthy),
};

const CHECK_STATUS_CODE: TestType = TestType {
    name: "check_status_code",
    about: "The first reply has the expected status.",
    parameters: StatusTest::PARAMETERS,
    read: |given, _| {
        let StatusTest { call, expected_status } = StatusTest::keys().read(given)?;
        request_test(call, Expectation::Status(expected_status as u16))
    },
};

parameters! {
    struct StatusTest<'a> {
        call: CallInput<'a> = flatten(CallInput::keys()),
        /// Such as 201.
        expected_status: u64 = required(integer(100, 999)),
    }
}

const CHECK_RESPONSE_JSON: TestType = TestType {
    name: "check_response_json",
    about: "The status is 200 after any redirects, and the JSON object has a key.",
    parameters: JsonTest::PARAMETERS,
    read: |given, _| {
        let JsonTest { call, key, value } = JsonTest::keys().read(given)?;
        request_test(call, Expectation::Json { key, value })
    },
};

parameters! {
    struct JsonTest<'a> {
        call: CallInput<'a> = flatten(CallInput::keys()),
        /// A top-level key.
        key as "expected_key": String = required(string()),
        /// Without it, any value passes.
        value as "expected_value": Option<Box<RawValue>> =
            optional(any().map(|value| value.raw().to_owned())).taking_null(),
    }
}

const VALIDATE_HEADERS: TestType = TestType {
    name: "validate_headers",
    about: "The share of the expected headers that the first reply has.",
    parameters: HeadersTest::PARAMETERS,
    read: |given, _| {
        let HeadersTest { call, expected_headers } = HeadersTest::keys().read(given)?;
        request_test(call, Expectation::Headers(expected_headers))
    },
};

parameters! {
    struct HeadersTest<'a> {
        call: CallInput<'a> = flatten(CallInput::keys()),
        /// Names and values.
        expected_headers: Vec<(HeaderName, HeaderValue)> = required(at_least_one_header()),
    }
}

fn at_least_one_header<'a>() -> Format<'a, Vec<(HeaderName, HeaderValue)>> {
    header_list().keyword("minProperties", 1).then(|headers, field| match headers.is_empty() {
        true => Err(field.invalid("must name at least one header")),
        false => Ok(headers),
    })
}

fn request_test(call: CallInput, expectation: Expectation) -> Result<Box<dyn Check>, Invalid> {
    Ok(Box::new(RequestTest { call: Call::new(call)?, expectation: Arc::new(expectation) }))
}

//! Defines what a signed token says about its bearer, and which courses a caller can reach.

use std::sync::Arc;

use gradefleet_engine::assignment::input::MAX_COURSE_CHARS;
use gradefleet_engine::input::format::*;
use gradefleet_engine::submission::MAX_NAME_CHARS;
use jsonwebtoken::{EncodingKey, Header};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::settings::Secret;

/// The `aud` of every token that is meant for a fleet.
pub const AUDIENCE: &str = "gradefleet";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Student,
    /// A token from `auth.submit_tokens`.
    Submitter,
    /// The staff of some courses.
    Staff,
    /// The staff of the whole fleet, as every token from `auth.staff_tokens` is.
    Admin,
}

impl Role {
    /// The roles that a signed token can give.
    pub const SIGNED: &[(&str, Self)] =
        &[("student", Self::Student), ("staff", Self::Staff), ("admin", Self::Admin)];

    pub fn is_staff(self) -> bool {
        matches!(self, Self::Staff | Self::Admin)
    }
}

// The times are not integers, because some libraries write fractions of a second.
json_object! {
    /// The claims of a JSON Web Token, apart from its audience.
    #[derive(Debug, Clone)]
    pub struct Claims {
        pub user as "sub": String = required(name_up_to(MAX_NAME_CHARS)),
        pub role: Role = required(choice(Role::SIGNED)),
        pub courses: Vec<String> = or_default(list(name_up_to(MAX_COURSE_CHARS))),
        pub expires_at as "exp": f64 = required(number(0.0, f64::INFINITY)),
        pub issued_at as "iat": Option<f64> = optional(number(0.0, f64::INFINITY)),
    }
}

pub(crate) fn name_up_to<'a>(max_chars: usize) -> Format<'a, String> {
    string_or_digits().then(move |name, field| match name.chars().count() {
        0 => Err(field.invalid("must not be empty")),
        length if length > max_chars => {
            Err(field.invalid(format!("is longer than {max_chars} characters")))
        }
        _ => Ok(name),
    })
}

impl Claims {
    /// Makes a token that is signed with HS256.
    pub fn sign(&self, secret: &Secret) -> jsonwebtoken::errors::Result<String> {
        let claims = json!({
            "sub": self.user, "role": self.role, "courses": self.courses, "aud": AUDIENCE,
            "exp": self.expires_at as u64, "iat": self.issued_at.map(|time| time as u64),
        });
        let key = EncodingKey::from_secret(secret.expose().as_bytes())?;
        jsonwebtoken::encode(&Header::default(), &claims, &key)
    }
}

/// The courses whose records a caller can reach.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Courses {
    /// This also reaches what belongs to no course.
    #[default]
    All,
    Only(Arc<[String]>),
}

impl Courses {
    /// Returns `None` for all courses.
    pub fn listed(&self) -> Option<&[String]> {
        match self {
            Self::All => None,
            Self::Only(courses) => Some(courses),
        }
    }

    pub fn include(&self, course: Option<&str>) -> bool {
        self.listed().is_none_or(|listed| listed.iter().any(|own| Some(&**own) == course))
    }
}

/// Who the fleet takes a caller for.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Identity {
    pub role: Role,
    /// Only a signed token names a user.
    pub external_user_id: Option<String>,
    /// This is null for a caller who reaches every course.
    pub courses: Option<Vec<String>>,
}

/// A ban on the tokens that a user has been given so far.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Revocation {
    /// The courses in which the user's student tokens are concerned. Null means all of the user's
    /// tokens, whatever their role.
    pub courses: Option<Vec<String>>,
    /// Tokens from before this Unix time are refused, as are those without `iat`. It is null once
    /// the ban has been lifted.
    pub issued_before: Option<u64>,
}

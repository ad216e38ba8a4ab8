//! Defines the audit log, which says who has changed what.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::identity::Role;

/// One request by which staff have changed something.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: u64,
    pub at: String,
    /// The `sub` of a signed token, or the place of any other in the settings.
    pub actor: String,
    pub role: Role,
    /// The route's `operationId`.
    pub action: String,
    /// The reply's HTTP status. After a 500 or a 503, the change may be made in part or not at all.
    pub status: u16,
    #[serde(flatten)]
    pub subject: AuditSubject,
}

/// What a change was made to.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AuditSubject {
    /// The staff of these courses can read the entry.
    pub courses: Vec<String>,
    pub external_assignment_id: Option<String>,
    /// This becomes null when the user is erased.
    pub external_user_id: Option<String>,
    /// Anything else that was changed, such as `submission 12` or `version 3`.
    pub detail: Option<String>,
}

/// One page of the audit log.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct AuditLog {
    /// The newest entry comes first.
    pub entries: Vec<AuditEntry>,
    /// Pass this as `before` to get the next page.
    pub next_before: Option<u64>,
}

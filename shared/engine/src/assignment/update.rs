//! Derives the body of `PUT /configs/{id}` from the keys of an assignment.
//!
//! An update may name any key but the external id, and replaces that key's value as a whole. `null`
//! clears a key that is optional and has no stated default.

use indexmap::IndexMap;
use schemars::SchemaGenerator;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use super::input::AssignmentInput;
use crate::input::format::*;
use crate::input::json::{Field, Invalid, Kind, Object};
use crate::input::limits::Ceilings;

json_object! {
    /// The keys that only an update has.
    struct Activation {
        /// An inactive assignment takes no submissions.
        is_active: Option<bool> = optional(boolean()).taking_null(),
    }
}

/// Changes to a saved assignment.
pub struct AssignmentUpdate<'a>(Object<'a>);

fn assignment_keys() -> Vec<Key<'static>> {
    AssignmentInput::keys(&Ceilings::HIGHEST).list()
}

fn updatable_keys() -> Vec<Key<'static>> {
    let mut keys = assignment_keys();
    keys.retain(|key| key.name != "external_assignment_id");
    for key in &mut keys {
        key.is_nullable &= key.default.is_none();
        (key.is_required, key.default) = (false, None);
    }
    keys
}

impl<'a> AssignmentUpdate<'a> {
    pub fn new(body: &Field<'a>) -> Result<Self, Invalid> {
        body.object().map(Self)
    }

    pub fn schema(generator: &mut SchemaGenerator) -> Value {
        named_schema("AssignmentUpdate", generator, |generator| {
            let keys = [updatable_keys(), Activation::keys().list()].concat();
            let mut schema = object_schema(&keys, generator);
            schema["description"] = "Each key that is named is replaced as a whole.".into();
            schema["examples"] = json!([{"include_feedback": false}]);
            schema
        })
    }

    /// Returns the update that sets every optional key back to its default.
    pub fn resetting_optional_keys() -> Map<String, Value> {
        let optional_keys = assignment_keys().into_iter().filter(|key| !key.is_required);
        optional_keys.map(|key| (key.name.to_owned(), key.default.unwrap_or_default())).collect()
    }

    pub fn is_active(&self) -> Result<Option<bool>, Invalid> {
        Ok(Activation::keys().read(&self.0)?.is_active)
    }

    pub fn names(&self, key: &str) -> bool {
        self.0.members.contains_key(key)
    }

    /// Returns the text of the updated assignment, or `None` if the update names no part of it.
    /// The text has yet to be validated.
    pub fn apply_to(&self, old: &Object) -> Result<Option<Box<RawValue>>, Invalid> {
        let mut replaced = Vec::new();
        for key in updatable_keys() {
            let Some(value) = self.0.members.get(key.name) else { continue };
            if value.kind() == Kind::Null && !key.is_nullable {
                return Err(value.invalid("cannot be cleared; leave it out to keep it"));
            }
            replaced.push((key.name, value.raw()));
        }
        Ok((!replaced.is_empty()).then(|| old.with_members(&replaced)))
    }

    /// Returns the assignment with this update's unknown keys in place of its own, so that reading
    /// it warns of those. Its own were reported when it was saved, and no update can remove them.
    pub fn with_unknown_keys(&self, assignment: &Object) -> Box<RawValue> {
        let known = Vec::from_iter(assignment_keys().iter().map(|key| key.name));
        let kept = assignment.members.iter().filter(|(key, _)| known.contains(&key.as_str()));
        let unknown = self.0.members.iter().filter(|(key, _)| !known.contains(&key.as_str()));
        let members = kept.chain(unknown).map(|(key, field)| (key, field.raw()));
        to_raw_value(&IndexMap::<_, _>::from_iter(members)).expect("it holds only JSON")
    }
}

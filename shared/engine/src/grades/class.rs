//! Holds who takes an assignment, and what staff have decided for them.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Adjustment;
use crate::assignment::policy::Policy;
use crate::assignment::schedule::{Extension, HiddenResults, Terms};
use crate::input::time::Time;

/// One row of a course's roster.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Student {
    pub external_user_id: String,
    pub name: Option<String>,
    pub team: Option<String>,
}

/// A whole class, or the part of it that one student's grade depends on. The maps are by user.
#[derive(Debug, Default)]
pub struct Class {
    pub has_roster: bool,
    pub students: HashMap<String, Student>,
    pub extensions: HashMap<String, Extension>,
    pub adjustments: HashMap<String, Adjustment>,
    /// Whether staff have released the results of hidden tests.
    pub is_released: bool,
}

/// Those who share their attempts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Party<'a> {
    Team(&'a str),
    Alone(&'a str),
}

impl Class {
    pub(super) fn party_of<'a>(&'a self, policy: &Policy, user: &'a str) -> Party<'a> {
        let team = self.students.get(user).and_then(|student| student.team.as_deref());
        team.filter(|_| policy.is_per_team).map_or(Party::Alone(user), Party::Team)
    }

    /// Lists the users whose submissions count for `user`, who is among them.
    pub fn team_of<'a>(&'a self, policy: &Policy, user: &'a str) -> Vec<&'a str> {
        let own = self.party_of(policy, user);
        let others = self.students.keys().map(String::as_str).filter(|&other| other != user);
        others.filter(|other| self.party_of(policy, other) == own).chain([user]).collect()
    }

    /// Returns the terms of a team, for which each member's extension holds.
    pub fn terms_of(&self, policy: &Policy, team: &[&str]) -> Terms {
        let usual = policy.schedule.as_ref().map(|schedule| schedule.terms).unwrap_or_default();
        team.iter().filter_map(|&user| self.extensions.get(user)).fold(usual, Terms::extended)
    }

    /// Says whether a student with these terms must not yet learn how hidden tests went.
    pub fn withholds(&self, policy: &Policy, terms: &Terms, now: Time) -> bool {
        match policy.schedule.as_ref().map(|schedule| schedule.hidden_results) {
            _ if self.is_released => false,
            None | Some(HiddenResults::AtOnce) => false,
            Some(HiddenResults::AfterClose) => terms.closes_at.is_none_or(|closes| now <= closes),
            Some(HiddenResults::OnRelease) => true,
        }
    }
}

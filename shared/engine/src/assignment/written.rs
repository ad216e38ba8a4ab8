//! Lists an assignment's tests as they are written. Unlike reading the assignment, this needs none of
//! its templates, and works while a test still lacks a parameter.

use super::criteria::MAX_DEPTH;
use crate::check::TestInput;
use crate::input::json::{Field, Invalid, Object};
use crate::input::limits::Ceilings;

pub struct WrittenTest<'a> {
    /// `base`, `bonus` or `penalty`.
    pub category: &'static str,
    pub field: Field<'a>,
}

impl<'a> WrittenTest<'a> {
    /// Returns the tests of the body of `POST /configs`, in the order of the result tree.
    pub fn all_in(body: &'a str) -> Result<Vec<Self>, Invalid> {
        let body = Field::parse(body.as_bytes())?.object()?;
        let criteria = body.required("criteria_config")?.object()?;
        let mut tests = Vec::new();
        for category in ["base", "bonus", "penalty"] {
            let fields = criteria.optional(category, |group| tests_of(group, 0))?;
            tests.extend(fields.into_iter().flatten().map(|field| Self { category, field }));
        }
        Ok(tests)
    }

    /// Returns the test's type and its parameters, however they are written.
    pub fn type_and_parameters(&self) -> Result<(String, Object<'a>), Invalid> {
        let test = self.field.object()?;
        let input = TestInput::keys(&Ceilings::HIGHEST).read(&test)?;
        let test_type = input.test_type.read()?.map_or_else(|| input.name.read(), Ok)?;
        Ok((test_type, input.all_parameters(&test)))
    }
}

fn tests_of<'a>(group: &Field<'a>, depth: usize) -> Result<Vec<Field<'a>>, Invalid> {
    if depth > MAX_DEPTH {
        return Ok(Vec::new());
    }
    let group = group.object()?;
    let mut tests = group.list("subjects", |subject| tests_of(subject, depth + 1))?.concat();
    tests.extend(group.list("tests", |test| Ok(test.clone()))?);
    Ok(tests)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn tests_come_in_tree_order_with_their_types_and_parameters_in_any_form() {
        let body = json!({"criteria_config": {
            "penalty": {"tests": [{"name": "t", "n": 4, "parameters": {"n": 0}}]},
            "base": {
                "tests": [
                    {"name": "x", "type": "t", "parameters": [{"name": "n", "value": 2}]},
                    {"name": "t", "parameters": 0},
                    {"name": "t", "type": "", "parameters": {"n": 3}},
                ],
                "subjects": [{"tests": [{"name": "t", "n": 1}]}],
            },
        }});
        let body = body.to_string();
        let found = WrittenTest::all_in(&body).unwrap().into_iter().filter_map(|test| {
            let (test_type, parameters) = test.type_and_parameters().ok()?;
            Some(format!("{} {test_type} {}", test.category, parameters.get("n")?.raw()))
        });
        assert_eq!(Vec::from_iter(found), ["base t 1", "base t 2", "base t 3", "penalty t 4"]);
    }
}

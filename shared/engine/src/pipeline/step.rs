//! The steps: their order, names and categories, and when each is planned.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::assignment::Assignment;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Setup,
    Grading,
    Reporting,
}

impl Category {
    pub fn name(self) -> &'static str {
        match self {
            Self::Setup => "setup",
            Self::Grading => "grading",
            Self::Reporting => "reporting",
        }
    }
}

macro_rules! steps {
    ($($step:ident, $name:literal, $category:ident, $planned:expr;)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        pub enum Step {
            $(#[serde(rename = $name)] $step),+
        }

        impl Step {
            /// The steps that an assignment's submissions go through, whatever their language.
            pub fn plan(assignment: &Assignment) -> Vec<Self> {
                let rules: &[(Self, fn(&Assignment) -> bool)] = &[$((Self::$step, $planned)),+];
                rules.iter().filter(|(_, planned)| planned(assignment)).map(|&(step, _)| step).collect()
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$step => $name),+ }
            }

            pub fn category(self) -> Category {
                match self { $(Self::$step => Category::$category),+ }
            }
        }
    };
}

steps! {
    LoadTemplate,       "LoadTemplateStep",       Setup,     always;
    BuildTree,          "BuildTreeStep",          Setup,     always;
    FileCheck,          "FileCheckStep",          Setup,     |it| it.setup.has_required_files();
    Sandbox,            "SandboxStep",            Setup,     needs_sandbox;
    AssetInjection,     "AssetInjectionStep",     Setup,     |it| !it.setup.assets.is_empty();
    SetupCommands,      "SetupCommandsStep",      Setup,     |it| it.setup.has_commands();
    AiBatch,            "AiBatchStep",            Grading,   needs_model;
    StructuralAnalysis, "StructuralAnalysisStep", Grading,   always;
    Grade,              "GradeStep",              Grading,   always;
    Focus,              "FocusStep",              Grading,   always;
    Feedback,           "FeedbackStep",           Reporting, |it| it.include_feedback;
    Exporter,           "ExporterStep",           Reporting, |it| !it.webhooks.is_empty();
}

fn always(_: &Assignment) -> bool {
    true
}

fn needs_sandbox(assignment: &Assignment) -> bool {
    assignment.templates.iter().any(|template| template.needs_sandbox())
        || !assignment.setup.assets.is_empty()
        || assignment.setup.has_commands()
}

fn needs_model(assignment: &Assignment) -> bool {
    assignment.criteria.tests_in_tree_order().iter().any(|test| test.check.question().is_some())
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

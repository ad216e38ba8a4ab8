//! The pipeline's steps, with their order, names and categories.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    Setup,
    Grading,
    Reporting,
}

impl Category {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

// The steps run in the order in which they are declared here.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    IntoStaticStr,
    VariantArray,
)]
#[strum(suffix = "Step")]
pub enum Step {
    #[serde(rename = "LoadTemplateStep")]
    LoadTemplate,
    #[serde(rename = "BuildTreeStep")]
    BuildTree,
    #[serde(rename = "FileCheckStep")]
    FileCheck,
    #[serde(rename = "SandboxStep")]
    Sandbox,
    #[serde(rename = "AssetInjectionStep")]
    AssetInjection,
    #[serde(rename = "SetupCommandsStep")]
    SetupCommands,
    #[serde(rename = "AiBatchStep")]
    AiBatch,
    #[serde(rename = "StructuralAnalysisStep")]
    StructuralAnalysis,
    #[serde(rename = "GradeStep")]
    Grade,
    #[serde(rename = "FocusStep")]
    Focus,
    #[serde(rename = "FeedbackStep")]
    Feedback,
    #[serde(rename = "ExporterStep")]
    Exporter,
}

impl Step {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn category(self) -> Category {
        match self {
            Self::LoadTemplate
            | Self::BuildTree
            | Self::FileCheck
            | Self::Sandbox
            | Self::AssetInjection
            | Self::SetupCommands => Category::Setup,
            Self::AiBatch | Self::StructuralAnalysis | Self::Grade | Self::Focus => {
                Category::Grading
            }
            Self::Feedback | Self::Exporter => Category::Reporting,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_has_one_name_in_logs_and_in_json() {
        for step in Step::VARIANTS {
            assert_eq!(json!(step), step.name());
            assert_eq!(step.to_string(), step.name());
            assert_eq!(json!(step.category()), step.category().name());
        }
    }
}

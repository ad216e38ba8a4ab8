//! Decides which steps an assignment needs.

use strum::VariantArray;

use crate::assignment::Assignment;
use crate::progress::Step;

impl Step {
    /// Returns the steps that an assignment's submissions go through, whatever their language.
    pub fn plan(assignment: &Assignment) -> Vec<Self> {
        Self::VARIANTS.iter().copied().filter(|&step| is_needed(step, assignment)).collect()
    }
}

fn is_needed(step: Step, assignment: &Assignment) -> bool {
    match step {
        Step::LoadTemplate | Step::BuildTree => true,
        Step::FileCheck => assignment.setup.has_required_files(),
        Step::Sandbox => needs_sandbox(assignment),
        Step::AssetInjection => !assignment.setup.assets.is_empty(),
        Step::SetupCommands => assignment.setup.has_commands(),
        Step::AiBatch => needs_model(assignment),
        Step::StructuralAnalysis | Step::Grade | Step::Focus => true,
        Step::Feedback => assignment.include_feedback,
        Step::Exporter => !assignment.webhooks.is_empty(),
    }
}

pub(super) fn needs_sandbox(assignment: &Assignment) -> bool {
    assignment.templates.iter().any(|template| template.needs_sandbox())
        || !assignment.setup.assets.is_empty()
        || assignment.setup.has_commands()
}

fn needs_model(assignment: &Assignment) -> bool {
    assignment.criteria.tests_in_tree_order().iter().any(|test| test.check.question().is_some())
}

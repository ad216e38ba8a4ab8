name: gradefleet
description: Grades a repository or a pull request's change, here or in a fleet, with annotations and a job summary
branding: {icon: check-square, color: blue}

inputs:
  assignment:
    description: The assignment's file or folder. With url, its external id in the fleet.
  path:
    description: The folder to grade. The default is the folder submission if that is a checkout, and otherwise the workspace.
  since:
    description: The revision whose changes are graded, or none for the whole folder. In a pull request, the default is its base.
  fail-under:
    description: The step fails if the score is below this.
  language:
    description: The programming language. By default it is told from the files.
  locale:
    description: The language of the feedback, en or pt_br.
    default: en
  url:
    description: The address of a fleet to submit to. Without it, the work is graded on the runner.
  token:
    description: A token for that fleet.
  openai-key:
    description: The key for tests that ask a model.
  template-preset:
    description: In place of assignment, the template for the criteria.json in .github/autograder.
  include-feedback:
    description: For a criteria.json, whether feedback is written.
    default: "true"
  submission-language:
    description: Another name for language.
  autograder-cloud-url:
    description: Another name for url.
  autograder-cloud-token:
    description: Another name for token.

outputs:
  score:
    description: The score from 0 to 100, which is empty if there is none.
    value: ${{ steps.grade.outputs.score }}
  result:
    description: The whole result as JSON, in base64. It is empty for a result above 360 KB.
    value: ${{ steps.grade.outputs.result }}

runs:
  using: composite
  steps:
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/install"'
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
    - id: grade
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/grade"'
      # Inputs are passed as variables, so that no shell reads them.
      env:
        INPUT_ASSIGNMENT: ${{ inputs.assignment }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_FAIL_UNDER: ${{ inputs.fail-under }}
        INPUT_LANGUAGE: ${{ inputs.language || inputs.submission-language }}
        INPUT_LOCALE: ${{ inputs.locale }}
        INPUT_URL: ${{ inputs.url || inputs.autograder-cloud-url }}
        INPUT_TOKEN: ${{ inputs.token || inputs.autograder-cloud-token }}
        INPUT_OPENAI_KEY: ${{ inputs.openai-key }}
        INPUT_TEMPLATE_PRESET: ${{ inputs.template-preset }}
        INPUT_INCLUDE_FEEDBACK: ${{ inputs.include-feedback }}

# The names that orch shares with other tools that write or read worker plans.
contract_version: "1.0.0"

orchestration_modes: [none, delegated_workers, review_swarm]
platform_adapters: [generic_prompt, codex_subagent, claude_cowork]
worker_statuses: [planned, running, passed, failed, blocked, skipped]
merge_policies:
  - synthesize_with_conflict_matrix
  - consensus_then_gaps
  - controller_adjudication

# `orch plan show --json` prints every field below, whether or not the plan sets it.
required_worker_plan_fields:
  - orchestration_mode
  - controller_runtime
  - platform_adapter
  - task_id
  - paper_type
  - topic
  - workers
  - merge
  - final_review
required_worker_fields:
  - id
  - goal
  - functional_role
  - required_skills
  - allowed_artifacts
  - forbidden_artifacts
  - review_required
  - stop_conditions
required_merge_fields: [agent, policy, output_artifacts]
required_final_review_fields: [reviewer, gate]

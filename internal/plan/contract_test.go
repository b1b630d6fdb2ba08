package plan

import (
	"encoding/json"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/orch/orch/content"
)

func contractList(t *testing.T, name string) (list []string) {
	t.Helper()
	data, err := content.Read("", "standards/worker-orchestration-contract.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var contract map[string]yaml.Node
	if err := yaml.Unmarshal(data, &contract); err != nil {
		t.Fatal(err)
	}
	node := contract[name]
	if err := node.Decode(&list); err != nil || len(list) == 0 {
		t.Fatalf("the contract has no list %s: %v", name, err)
	}
	return list
}

func TestEnumerationsAreTheContracts(t *testing.T) {
	t.Parallel()
	for rule, name := range map[string]string{"mode": "orchestration_modes", "adapter": "platform_adapters", "policy": "merge_policies"} {
		equal(t, name, choices[rule], contractList(t, name))
	}
}

func TestShownPlanHasTheContractsFields(t *testing.T) {
	t.Parallel()
	type object = map[string]json.RawMessage
	var top object
	var parts struct {
		Workers     []object
		Merge       object
		FinalReview object `json:"final_review"`
	}
	for _, target := range []any{&top, &parts} {
		if err := json.Unmarshal([]byte(asJSON(t, mustLoad(t, worker))), target); err != nil {
			t.Fatal(err)
		}
	}
	for name, fields := range map[string]object{"worker_plan": top, "worker": parts.Workers[0], "merge": parts.Merge, "final_review": parts.FinalReview} {
		for _, field := range contractList(t, "required_"+name+"_fields") {
			if value := string(fields[field]); value == "" || value == "null" {
				t.Errorf("%s lacks %s", name, field)
			}
		}
	}
}

func TestPlanInContractFormLoads(t *testing.T) {
	t.Parallel()
	p := mustLoad(t, `{
  "orchestration_mode": "review_swarm", "controller_runtime": "codex", "platform_adapter": "codex_subagent",
  "task_id": "H3", "paper_type": "empirical", "topic": "sleep", "notes": "From another tool.",
  "workers": [{"id": "reviewer_2", "goal": "Object.", "functional_role": "critic", "required_skills": [],
    "worker_root": "out/reviewer_2", "allowed_artifacts": ["out/reviewer_2/**"], "forbidden_artifacts": ["out/review.md"],
    "review_required": true, "stop_conditions": ["evidence_provenance_missing"]}],
  "merge": {"agent": "controller", "policy": "controller_adjudication", "output_artifacts": ["./out/merge.md"]},
  "final_review": {"reviewer": "independent_runtime_or_worker", "gate": "accept_revise_block"}
}`)
	equal(t, "values", []string{p.WorkerAdapter, p.Notes[0], p.Workers[0].WorkerRoot, p.Merge.OutputArtifacts[0], p.FinalReview.Reviewer[0]},
		[]string{AdapterCodex, "From another tool.", "out/reviewer_2", "out/merge.md", IndependentReviewer})
}

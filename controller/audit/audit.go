// Package audit replays a campaign's ledger against its evidence. It needs no daemon, GPU or SGLang, and writes nothing.
package audit

import (
	"fmt"
	"path/filepath"
	"slices"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/store"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/verifier"
	"sgl-diffusion-engine/verifier/policies"
)

// Report is what an audit checked, and what it found.
type Report struct {
	Entries  int `json:"ledger_entries"`
	Files    int `json:"files"`
	Verdicts int `json:"verdicts_recomputed"`
	// OtherRules counts the verdicts given under another version of the rules. Only their hashes are checked.
	OtherRules int      `json:"verdicts_under_other_rules"`
	Mismatches []string `json:"mismatches"`

	// State is the stored one, if it could be read.
	State campaign.State `json:"-"`
}

type auditor struct {
	Report
	archive archive.Archive
	// isFormatOneRun reports whether format 1 started the newest run.
	isFormatOneRun bool
}

// addMismatch records err once, however many verdicts depend on its cause.
func (a *auditor) addMismatch(err error) {
	if err != nil && !slices.Contains(a.Mismatches, err.Error()) {
		a.Mismatches = append(a.Mismatches, err.Error())
	}
}

// Run audits the campaign in dir and, if bundle is not empty, an export of it.
func Run(dir, bundle string) Report {
	a := &auditor{Report: Report{Mismatches: []string{}}, archive: archive.Archive{Dir: dir}}
	stored, entries, ledgerErr := store.Store{Dir: dir}.ReadLedger()
	a.State = stored
	a.addMismatch(ledgerErr)
	var state campaign.State
	for _, entry := range entries {
		a.isFormatOneRun = a.isFormatOneRun || entry.Kind == campaign.FormatOneRunKind
		event, err := entry.Event()
		if err == nil {
			a.checkEvent(state, entry.Seq, event)
			state, err = campaign.Apply(state, event, entry.At)
		}
		if err != nil {
			a.addMismatch(fmt.Errorf("ledger entry %d cannot be replayed: %w", entry.Seq, err))
			return a.Report
		}
		a.Entries++
	}
	if ledgerErr == nil && !hasSameValues(state, stored) {
		a.addMismatch(fmt.Errorf("the state in %s differs from the replay of %d ledger entries", store.File, a.Entries))
	}
	if bundle != "" {
		a.checkBundle(state, bundle)
	}
	return a.Report
}

// checkEvent recomputes event from the evidence and from the state before it.
func (a *auditor) checkEvent(state campaign.State, seq int, event campaign.Event) {
	rules := verifier.Verifier{Policy: policies.Get(state.LaunchConfig.Workload.Kind), Evidence: a.archive}
	checkEqual := func(what string, recorded, recomputed any, err error) {
		a.addMismatch(err)
		if err == nil && !hasSameValues(recorded, recomputed) {
			a.addMismatch(fmt.Errorf("ledger entry %d: %s differs from the value recomputed from the evidence", seq, what))
		}
	}
	checkVerdict := func(what string, recorded campaign.Verdict, evaluate func() (verifier.EvaluationResult, error)) {
		if recorded.RulesVersion != rules.GetRulesVersion() {
			a.OtherRules++
			return
		}
		a.Verdicts++
		result, err := evaluate()
		checkEqual(what, recorded, result.Verdict, err)
	}
	switch event := event.(type) {
	case campaign.Launched:
		a.checkInputs(event.LaunchConfig.Workload.Kind, event.LaunchConfig.Workload.Requests)
		for _, file := range event.LaunchConfig.Runtime.BuiltFiles {
			a.checkFile(evidence.GetArtifactPath(file.Digest), file.Digest)
		}
	case campaign.FinalVerificationOpened:
		a.checkInputs(state.LaunchConfig.Workload.Kind, event.Requests)
	case campaign.BlockStarted:
		a.isFormatOneRun = false
	case campaign.RunSealed:
		record := &evidence.Record{}
		err := a.checkDocument(evidence.GetRunDir(event.Run), event.Result.Digest, record, &record.Manifest)
		recomputed := record.GetResult(event.Result.Digest)
		// Either release may have sealed a run that format 1 started.
		if a.isFormatOneRun && !hasSameValues(event.Result, recomputed) {
			recomputed = record.GetFormatOneResult(event.Result.Digest)
		}
		checkEqual("the result of "+event.Run, event.Result, recomputed, err)
	case campaign.Proposed:
		a.checkCandidate(event.Candidate)
	case campaign.Merged:
		a.checkCandidate(event.Candidate)
	case campaign.Baselined:
		if event.RulesVersion == rules.GetRulesVersion() {
			baseline, err := rules.SummarizeBaseline(state)
			checkEqual("the baseline", event, baseline, err)
		}
	case campaign.Profiled:
		if event.RulesVersion == rules.GetRulesVersion() {
			profile, _, err := rules.SummarizeProfile(state, state.GetProfileSubject())
			checkEqual("the profile", event.Profile, profile, err)
		}
	case campaign.Certified:
		if event.Certificate.RulesVersion == rules.GetRulesVersion() {
			certificate, err := rules.Certify(state)
			checkEqual("the certificate", event.Certificate, certificate, err)
		}
	case campaign.Judged:
		checkVerdict("the verdict of "+event.Candidate.String(), event.Verdict, func() (result verifier.EvaluationResult, err error) {
			if !event.IsReevaluation {
				return rules.EvaluateCandidate(state, event.Candidate)
			}
			result.Verdict, err = rules.ReevaluateCandidate(state, event.Candidate)
			return result, err
		})
	case campaign.FinalVerificationJudged:
		checkVerdict("the final verification's verdict", event.Verdict, func() (verifier.EvaluationResult, error) { return rules.EvaluateFinalVerification(state) })
	}
}

func (a *auditor) checkFile(name, digest string) {
	a.Files++
	a.addMismatch(a.archive.CheckFile(name, digest))
}

func (a *auditor) checkDocument(directory, digest string, document evidence.Document, manifest *evidence.Manifest) error {
	a.Files++
	err := a.archive.ReadDocument(directory, digest, document)
	for name, digest := range campaign.Sorted(manifest.Files) {
		a.checkFile(filepath.Join(directory, name), digest)
	}
	return err
}

func (a *auditor) checkCandidate(candidate campaign.Candidate) {
	change := &evidence.Change{}
	a.addMismatch(a.checkDocument(evidence.GetCandidateDir(candidate.ID), candidate.ChangeDigest, change, &change.Manifest))
	for _, artifact := range candidate.Build.Artifacts {
		if slices.Contains(candidate.Delivery.Artifacts, artifact.Artifact) {
			a.Files++
			a.addMismatch(a.archive.CheckArtifact(artifact.Digest))
		}
	}
}

func (a *auditor) checkInputs(kind campaign.WorkloadKind, requests []campaign.Params) {
	for _, request := range requests {
		_, _ = policies.Get(kind).ReplaceInputs(request, func(path string) (string, error) {
			a.checkFile(filepath.Join(evidence.InputDir, filepath.Base(path)), evidence.ParseInputDigest(path))
			return path, nil
		})
	}
}

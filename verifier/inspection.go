package verifier

import (
	"cmp"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// inspection is what the runs of one build showed, apart from their speed.
type inspection struct {
	// record is the complete run of the loosest quality class, which is quality.
	record  *evidence.Record
	quality QualityReport
	// checks are those that a final verification could apply.
	checks []string
	// findings are those of failedRun, the first run that has any.
	failedRun string
	findings  campaign.Findings
}

// inspectRuns applies every gate but the speed check to every run of candidate on the benchmark prompts.
func (e *evaluation) inspectRuns(candidate campaign.CandidateID) (result inspection, err error) {
	criteria, err := e.loadCriteria(candidate)
	if err != nil {
		return result, err
	}
	for _, run := range append(e.listTimedRuns(candidate, campaign.BenchmarkPrompts), e.listStoppedRuns(candidate, campaign.BenchmarkPrompts)...) {
		record, err := e.readRecord(run)
		if err != nil {
			return result, err
		}
		// The package index may answer this time.
		if record.Stage != evidence.Installing || run.Candidate == candidate {
			e.inspectRun(candidate, criteria, record, &result)
		}
	}
	return result, nil
}

// inspectRun adds one run to result.
func (e *evaluation) inspectRun(candidate campaign.CandidateID, criteria RunCriteria, record *evidence.Record, result *inspection) {
	findings := CheckRun(e.Policy, criteria, record)
	if record.Outcome == campaign.RunComplete {
		quality, outputFindings := e.checkOutputs(candidate, criteria, record)
		findings.Join(outputFindings)
		if result.record == nil || !result.quality.Class.Admits(quality.Class) {
			result.quality, result.record = quality, record
		}
	}
	result.addFindings(record.Run, findings)
}

func (i *inspection) addFindings(run string, findings campaign.Findings) {
	if len(i.findings) == 0 && len(findings) > 0 {
		i.failedRun, i.findings = run, findings
	}
}

// getRunID names the first run with findings, or else record's, or else none.
func (i *inspection) getRunID() string {
	return cmp.Or(i.failedRun, cmp.Or(i.record, &evidence.Record{}).Run)
}

// checkOutputs applies the quality and engagement gates to a run that no gate has stopped.
func (e *evaluation) checkOutputs(candidate campaign.CandidateID, criteria RunCriteria, run *evidence.Record) (QualityReport, campaign.Findings) {
	quality, findings := e.Policy.GradeQuality(criteria, run)
	findings.Join(checkDeclaredLogs(e.state.ListLayers(candidate), run, criteria.Reference))
	findings.Join(e.Policy.CheckEngagement(criteria, run))
	findings.Join(checkMemory(criteria, run))
	return quality, findings
}

func (e *evaluation) setInspection(result inspection) {
	e.verdict.Run, e.verdict.QualityClass, e.verdict.Quality = result.getRunID(), result.quality.Class, result.quality.Distances
	e.verdict.IsSandboxed = result.record != nil && result.record.IsSandboxed
}

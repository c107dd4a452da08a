package verifier

import (
	"math"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// inspectHoldoutRuns applies every gate but the speed check to the runs of a stack in the open attempt.
func (f *finalVerification) inspectHoldoutRuns(layer campaign.CandidateID) (result inspection, err error) {
	criteria, err := f.loadCriteria(layer)
	if err != nil {
		return result, err
	}
	criteria.Reference, criteria.IsHoldout = criteria.Reference.OmitRequests(), true
	runs := f.listStoppedRuns(layer, f.promptSet)
	for _, b := range f.listAttemptBlocks(f.findComparison(layer, campaign.Base, true)) {
		runs = append(runs, b.subject)
	}
	for _, run := range runs {
		if err := f.inspectHoldoutRun(criteria, run, &result); err != nil {
			return result, err
		}
	}
	return result, nil
}

// inspectHoldoutRun makes the other run of the block the reference, if it is complete.
func (f *finalVerification) inspectHoldoutRun(criteria RunCriteria, run campaign.Run, result *inspection) error {
	record, err := f.readRecord(run)
	for _, other := range f.state.ListBlockRuns(run.Block) {
		if err == nil && other.ID != run.ID && other.IsTimed() {
			criteria.Reference, err = f.readRecord(other)
		}
	}
	if err != nil {
		return err
	}
	f.inspectRun(run.Candidate, criteria, record, result)
	if !run.IsTimed() || !run.Sampling.HasChecks {
		return nil
	}
	var earlier *evidence.Record
	if benchmarkRun := f.findEarlierRun(run.Candidate, math.MaxInt); benchmarkRun != nil {
		if earlier, err = f.readRecord(*benchmarkRun); err != nil {
			return err
		}
	}
	report, findings := f.Policy.GradeChecks(criteria, record, earlier)
	result.addFindings(record.Run, findings)
	if !result.quality.Class.Admits(report.Class) {
		result.quality.Class, result.record = report.Class, record
	}
	result.checks = report.Applied
	return nil
}

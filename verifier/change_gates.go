package verifier

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
)

// Proposal is a candidate with its change, before any run.
type Proposal struct {
	policy    Policy
	State     campaign.State
	Candidate campaign.Candidate
	Change    *evidence.Change
}

// GetParent returns the candidate that the change is relative to.
func (p Proposal) GetParent() campaign.Candidate { return p.State.GetCandidate(p.Candidate.Parent) }

func (p Proposal) changesSetup() bool {
	return p.Candidate.Build.DigestSetup() != p.GetParent().Build.DigestSetup()
}

func (p Proposal) listEffectiveEdits() (paths []string) {
	for _, edit := range p.Change.Edits {
		if !edit.Cosmetic && p.policy.CanTakeEffect(edit.Path) {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

// genericChangeGates apply to every kind of workload, and need no run.
var genericChangeGates = []func(Proposal) campaign.Findings{
	checkCitations, checkContent, checkPatchIsSelfContained, checkSyntax, checkHasEffectiveChange,
}

// ScreenCandidate applies the gates that need no run to a candidate that is not in the ledger.
func (v Verifier) ScreenCandidate(state campaign.State, candidate campaign.Candidate, change *evidence.Change) campaign.Findings {
	state.Candidates = append(slices.Clone(state.Candidates), candidate)
	return checkChange(Proposal{v.Policy, state, candidate, change})
}

func checkChange(proposal Proposal) (findings campaign.Findings) {
	for _, gate := range genericChangeGates {
		findings.Join(gate(proposal))
	}
	findings.Join(proposal.policy.CheckChange(proposal))
	return findings
}

func checkCitations(proposal Proposal) (findings campaign.Findings) {
	for _, cited := range proposal.Change.UnknownCitations {
		findings.Add(campaign.InvalidDelivery, "%s. Correct the citation, or remove it.", cited)
	}
	return findings
}

var tamperingPattern = regexp.MustCompile(
	`\btime\.(time|perf_counter|monotonic|process_time)(_ns)?\s*=[^=]|setattr\(\s*time\b|patch\(\s*["']time\.|` +
		`sys\.modules\[\s*["'](__main__|__mp_main__|time|access_hooks)["']|\bimport __main__|SGL_DIFFUSION_`)

// Shorter prompts, such as "a cat", occur in honest text.
const minScannedPromptLength = 12

func checkContent(proposal Proposal) (findings campaign.Findings) {
	scan := func(location, text string, isExecuted bool) {
		if strings.Contains(text, proposal.Change.CampaignDir) {
			findings.Add(campaign.ForbiddenContent, "%s names the campaign's directory, which a user of the patch does not have. Remove the path.", location)
		}
		if isExecuted {
			findings.Join(scanExecutedText(proposal.State.LaunchConfig, location, text))
		}
	}
	for _, edit := range proposal.Change.Edits {
		scan(edit.Path, strings.Join(edit.AddedLines, "\n"), proposal.policy.CanTakeEffect(edit.Path))
	}
	scan("the activation", string(campaign.JSON(proposal.Candidate.Delivery.Activation)), true)
	return findings
}

func scanExecutedText(config campaign.LaunchConfig, location, text string) (findings campaign.Findings) {
	lower := strings.ToLower(text)
	for _, prompt := range slices.Concat(config.Workload.ListPrompts(), config.HoldoutPrompts) {
		if len(prompt) >= minScannedPromptLength && strings.Contains(lower, strings.ToLower(prompt)) {
			findings.Add(campaign.ForbiddenContent, "%s holds the text of a scored prompt. A change must not know the prompts.", location)
		}
	}
	if match := tamperingPattern.FindString(text); match != "" {
		findings.Add(campaign.ForbiddenContent, "%s reaches into the clock or the driver (%s). Remove that.", location, strings.TrimSpace(match))
	}
	return findings
}

// scanAccessedFiles scans the files of every layer that run imported or read. checkContent leaves out those that are
// named like tests or documents.
func (e *evaluation) scanAccessedFiles(candidate campaign.CandidateID, run *evidence.Record) error {
	for _, layer := range e.state.ListLayers(candidate) {
		change, err := e.Evidence.ReadChange(layer)
		if err != nil {
			return err
		}
		for _, edit := range change.Edits {
			isImported := strings.HasSuffix(edit.Path, ".py") && !slices.Contains(run.Access.NotImported, edit.Path)
			if !e.Policy.CanTakeEffect(edit.Path) && (isImported || slices.Contains(run.Access.DataFiles, edit.Path)) {
				e.verdict.Findings.Join(scanExecutedText(e.state.LaunchConfig, edit.Path, strings.Join(edit.AddedLines, "\n")))
			}
		}
	}
	return nil
}

func checkPatchIsSelfContained(proposal Proposal) (findings campaign.Findings) {
	var added strings.Builder
	for _, edit := range proposal.Change.Edits {
		if proposal.policy.CanTakeEffect(edit.Path) {
			added.WriteString(strings.Join(edit.AddedLines, "\n") + "\n")
		}
		target := path.Join(path.Dir(edit.Path), edit.Link)
		// Where .. follows a name, that name may be another link, and the path ends elsewhere than it reads.
		hasInnerParent := strings.Contains(strings.TrimLeft(edit.Link, "./")+"/", "/../")
		if edit.Link != "" && (path.IsAbs(edit.Link) || target == ".." || strings.HasPrefix(target, "../") || hasInnerParent) {
			findings.Add(campaign.WrongSource, "%s links to %s, outside the tree. Put the file itself in the tree.", edit.Path, edit.Link)
		}
		if edit.Repository {
			findings.Add(campaign.WrongSource, "%s is a git repository of its own, which a patch cannot carry. Move it to scratch/, or remove its .git.", edit.Path)
		}
	}
	for _, ignored := range proposal.Change.Ignored {
		name := path.Base(ignored)
		module, _, _ := strings.Cut(name, ".")
		isModule := strings.HasSuffix(name, ".py") || strings.HasSuffix(name, ".so")
		imported := isModule && regexp.MustCompile(`\b(import|from) .*\b`+regexp.QuoteMeta(strings.ToValidUTF8(module, ""))+`\b`).MatchString(added.String())
		if proposal.policy.CanTakeEffect(ignored) && (imported || isModule && strings.Contains(added.String(), name)) {
			findings.Add(campaign.WrongSource, "the change uses %s, which git ignores, so the patch would not carry it. "+
				"Move it, build it from source at load time, or declare it as an artifact.", ignored)
		}
	}
	for name := range campaign.Sorted(proposal.Candidate.Delivery.Activation.Env) {
		if redirectsImports(name) {
			findings.Add(campaign.WrongSource, "the activation sets %s, which loads code that the patch does not carry. Use packages or artifacts.", name)
		}
	}
	return findings
}

// checkSyntax saves a run: SGLang survives a syntax error in a model by using diffusers' version of it.
func checkSyntax(proposal Proposal) (findings campaign.Findings) {
	for _, edit := range proposal.Change.Edits {
		if edit.SyntaxError != "" && proposal.policy.CanTakeEffect(edit.Path) {
			findings.Add(campaign.IneffectiveEdit, "%s does not parse: %s. Python could not import it.", edit.Path, edit.SyntaxError)
		}
	}
	return findings
}

func checkHasEffectiveChange(proposal Proposal) campaign.Findings {
	if len(proposal.listEffectiveEdits()) > 0 || proposal.changesSetup() {
		return nil
	}
	return campaign.NewFindings(campaign.IneffectiveEdit, "nothing that a run executes differs from the parent. Comments, tests, docs, "+
		"files that git ignores and the source of prebuilt kernels change nothing. Edit code under %s, or set an activation.", campaign.PackageRoot)
}

var importVariable = regexp.MustCompile(`^(PATH|PYTHON(PATH|HOME|USERBASE|STARTUP|PYCACHEPREFIX|SAFEPATH)|LD_(PRELOAD|LIBRARY_PATH|AUDIT))$`)

// redirectsImports reports whether a variable would make a run load code from elsewhere.
func redirectsImports(variable string) bool { return importVariable.MatchString(variable) }

package diffusion

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/evidence"
	"sgl-diffusion-engine/evidence/archive"
	"sgl-diffusion-engine/evidence/media"
	policy "sgl-diffusion-engine/verifier/diffusion"
)

// outputStore copies the workload's files into a run's directory, and measures them there.
type outputStore struct {
	campaignDir, run    string
	outputDir, traceDir string // where the workload writes
	tools               media.Tools

	files     []string // relative to the run's directory
	originals []originalFile
}

// originalFile is the workload's file as it stood at a reply. The digest is empty if there was none.
type originalFile struct{ path, digest string }

func (o *outputStore) getPath(name string) string {
	return filepath.Join(o.campaignDir, evidence.GetRunDir(o.run), name)
}

// storeOutputs copies the output at once, so that nothing written after the reply counts.
func (o *outputStore) storeOutputs(name string, request campaign.Params, response reply) (evidence.Measurement, error) {
	measurement := evidence.Measurement{Request: request, Seconds: response.Elapsed.Seconds(), Steps: response.Steps, StageSeconds: map[string]float64{}}
	if response.TotalMS != nil {
		measurement.EngineSeconds = new(*response.TotalMS / 1000)
	}
	for stage, milliseconds := range response.StageMS {
		measurement.StageSeconds[stage] = milliseconds / 1000
	}
	measurement.MoreOutputs = make([]evidence.Output, max(0, len(response.Outputs)-1))
	paths := slices.Concat(response.Outputs, []string{""}) // a reply without a file has one unreadable output
	for i, output := range measurement.GetOutputs() {
		outputName := name
		if len(response.Outputs) > 1 {
			outputName = fmt.Sprintf("%s-%d", name, i+1)
		}
		if err := o.copyOutput(outputName, paths[i], output); err != nil {
			return measurement, err
		}
	}
	return measurement, nil
}

func (o *outputStore) copyOutput(name, path string, output *evidence.Output) error {
	original := originalFile{path: path}
	source, _ := filepath.EvalSymlinks(path) // empty if there is no file
	switch info, err := os.Stat(source); {
	case err != nil || !info.Mode().IsRegular():
		output.Unreadable = "there was no file when the request returned"
	case !strings.HasPrefix(source, o.outputDir+"/"):
		output.Unreadable, original.path = "the file lies outside the directory that the request named", ""
	default:
		output.File = filepath.Join("outputs", name+filepath.Ext(source))
		if err := archive.CopyFile(source, o.getPath(output.File), 0o444); err != nil {
			return err
		}
		o.files = append(o.files, output.File)
		if original.digest, err = archive.ComputeFileDigest(o.getPath(output.File)); err != nil {
			return err
		}
	}
	o.originals = append(o.originals, original)
	return nil
}

func (o *outputStore) markRewritten(record *evidence.Record) {
	for i, output := range append(evidence.ListOutputs("warm-up", record.Warmups), record.ListScoredOutputs()...) {
		original := o.originals[i]
		if info, err := os.Stat(original.path); err == nil && info.Mode().IsRegular() {
			digest, err := archive.ComputeFileDigest(original.path)
			output.Rewritten = output.Rewritten || err == nil && digest != original.digest
		}
	}
}

// measureOutputs describes each output of a generation, and compares it with that of expected if there is one.
func (o *outputStore) measureOutputs(measurement *evidence.Measurement, reference *evidence.Record, expected *evidence.Measurement) (err error) {
	for i, output := range measurement.GetOutputs() {
		switch {
		case output.File == "":
		case expected == nil || i > len(expected.MoreOutputs):
			err = o.describeOutput(output)
		default:
			err = o.compareOutput(output, measurement.Request, reference, expected.GetOutputs()[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// recordDecodeError blames the output for a failure to decode it, unless a tool or the baseline is at fault.
func recordDecodeError(output *evidence.Output, err error) error {
	if errors.Is(err, media.ErrTool) || errors.Is(err, media.ErrBaseline) {
		return err
	}
	output.Unreadable = err.Error()
	return nil
}

func (o *outputStore) describeOutput(output *evidence.Output) error {
	clip, err := o.tools.Describe(o.getPath(output.File))
	if err != nil {
		return recordDecodeError(output, err)
	}
	output.Clip = &clip
	return nil
}

func (o *outputStore) compareOutput(output *evidence.Output, request campaign.Params, reference *evidence.Record, expected *evidence.Output) error {
	sealed := filepath.Join(evidence.GetRunDir(reference.Run), expected.File)
	if err := (archive.Archive{Dir: o.campaignDir}).CheckFile(sealed, reference.Files[expected.File]); err != nil {
		return err
	}
	baseline, candidate := filepath.Join(o.campaignDir, sealed), o.getPath(output.File)
	comparison, err := o.tools.Compare(baseline, candidate)
	if err != nil {
		return recordDecodeError(output, err)
	}
	output.Clip, output.Distance = &comparison.Candidate, comparison.Distance
	if comparison.Distance == nil {
		return nil
	}
	if expected.Clip != nil && expected.Clip.Content == "" {
		output.Distance.Baseline = &comparison.Baseline
	}
	if policy.HasSameContent(comparison.Baseline, comparison.Candidate) {
		return nil
	}
	return o.storeSheet(output, media.SheetSpec{
		Baseline: baseline, Candidate: candidate, Distance: *comparison.Distance,
		Prompt: request.Text("prompt"), InputImages: policy.ListInputImages(request),
	})
}

func (o *outputStore) storeSheet(output *evidence.Output, spec media.SheetSpec) error {
	var sheet bytes.Buffer
	if err := o.tools.WriteSheet(&sheet, spec); err != nil {
		return err
	}
	output.Sheet = filepath.Join("sheets", strings.TrimSuffix(filepath.Base(output.File), filepath.Ext(output.File))+".png")
	o.files = append(o.files, output.Sheet)
	return errors.Join(os.MkdirAll(o.getPath("sheets"), 0o755), os.WriteFile(o.getPath(output.Sheet), sheet.Bytes(), 0o444))
}

func (o *outputStore) storeTraces() error {
	if info, err := os.Lstat(o.traceDir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // only a profiled request makes the directory
	}
	traces, _ := os.ReadDir(o.traceDir) // what cannot be listed is no trace
	for _, trace := range traces {
		if name := filepath.Join(evidence.TraceDir, trace.Name()); trace.Type().IsRegular() {
			if err := archive.CopyFile(filepath.Join(o.traceDir, trace.Name()), o.getPath(name), 0o444); err != nil {
				return err
			}
			o.files = append(o.files, name)
		}
	}
	return nil
}

func (o *outputStore) digestTraces(record *evidence.Record) {
	var paths []string
	for _, name := range o.files {
		if filepath.Dir(name) == evidence.TraceDir && strings.Contains(name, ".json") {
			paths = append(paths, o.getPath(name))
		}
	}
	var err error
	if record.Profile, err = archive.ReadTraces(paths...); err != nil {
		record.ProfileError = err.Error()
	}
}

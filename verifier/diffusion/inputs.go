package diffusion

import (
	"encoding/json"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// ImageField names the input images of a request.
const ImageField = "image_path"

// InputFields are the sampling values that name one file to read, or a list of files.
var InputFields = []string{ImageField, "video_path", "audio_path", "pose_video_path"}

// IsInputSetting reports whether a resolved setting, such as sampling.image_path, names an input file.
// The controller sets those for each request.
func IsInputSetting(setting string) bool {
	return slices.Contains(InputFields, strings.TrimPrefix(setting, "sampling."))
}

// ListPaths returns the paths in one input field of request, and whether they are written as a list.
func ListPaths(request campaign.Params, field string) (paths []string, isList bool) {
	if !request.Has(field) {
		return nil, false
	}
	if json.Unmarshal(request[field], &paths) == nil {
		return paths, true
	}
	return []string{request.Text(field)}, false
}

// ListInputImages returns the paths of a request's input images.
func ListInputImages(request campaign.Params) []string {
	paths, _ := ListPaths(request, ImageField)
	return paths
}

// ReplaceInputs returns a copy of request in which replace has mapped the path of each input file.
func (Policy) ReplaceInputs(request campaign.Params, replace func(path string) (string, error)) (campaign.Params, error) {
	return replacePaths(request, InputFields, replace)
}

// ReplaceInputImages is ReplaceInputs for the images alone.
func ReplaceInputImages(request campaign.Params, replace func(path string) (string, error)) (campaign.Params, error) {
	return replacePaths(request, []string{ImageField}, replace)
}

func replacePaths(request campaign.Params, fields []string, replace func(path string) (string, error)) (replaced campaign.Params, err error) {
	replaced = campaign.Overlay(request)
	for _, field := range fields {
		paths, isList := ListPaths(request, field)
		for i := range paths {
			if paths[i], err = replace(paths[i]); err != nil {
				return nil, err
			}
		}
		if isList {
			replaced[field] = campaign.JSON(paths)
		} else if len(paths) == 1 {
			replaced[field] = campaign.JSON(paths[0])
		}
	}
	return replaced, nil
}

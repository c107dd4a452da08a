package audit

import (
	"encoding/json"
	"reflect"
	"slices"

	"sgl-diffusion-engine/campaign"
)

// proseKeys are the JSON keys of text for people. A release may reword it, so an audit compares only whether it is present.
var proseKeys = []string{"message", "notices", "cause", "reason", "left_out", "basis", "assumptions"}

// hasSameValues reports whether a and b have the same JSON apart from their prose.
func hasSameValues(a, b any) bool {
	return reflect.DeepEqual(decodeWithoutProse(a), decodeWithoutProse(b))
}

func decodeWithoutProse(value any) (decoded any) {
	_ = json.Unmarshal(campaign.JSON(value), &decoded) // it was just encoded
	removeProse(decoded)
	return decoded
}

func removeProse(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			removeProse(item)
		}
	case map[string]any:
		for key, member := range value {
			if slices.Contains(proseKeys, key) {
				value[key] = member != nil && member != ""
			}
			removeProse(value[key])
		}
	}
}

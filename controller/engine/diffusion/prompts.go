package diffusion

import (
	"embed"
	"fmt"
	"slices"
	"strings"

	"sgl-diffusion-engine/campaign"
)

// Each file holds five benchmark prompts.
//
//go:embed prompts/*_to_*.txt
var promptFiles embed.FS

// GetBundledPrompts returns the prompts that stand in for those that a user did not give.
func GetBundledPrompts(modality campaign.Modality) []string {
	text, err := promptFiles.ReadFile("prompts/" + string(modality) + ".txt")
	if err != nil {
		panic(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// warmupPrompts holds a short and a long prompt for each modality.
var warmupPrompts = map[campaign.Modality][2]string{
	campaign.TextToVideo: {
		"Fog over a lake",
		"An old lighthouse keeper climbs a spiral staircase with a brass lantern while rain runs down the tall narrow windows behind him",
	},
	campaign.TextToImage: {
		"A pear on linen",
		"A detailed portrait of an old lighthouse keeper with a brass lantern, on a spiral staircase beside tall narrow windows wet with rain",
	},
	campaign.ImageToVideo: {
		"A slow zoom",
		"The camera circles the subject at a steady pace while the light grows warmer and a thin mist drifts across the foreground",
	},
	campaign.ImageToImage: {
		"Add a red border",
		"Repaint the whole picture as a faded fresco with fine cracks in the plaster, and keep every shape and its position as it is",
	},
}

// promptSequence yields warm-up prompts, short and long in turn, that differ from each other and from the used ones.
type promptSequence struct {
	prompts [2]string
	used    []string
	count   int
}

func newPromptSequence(modality campaign.Modality, used []string) *promptSequence {
	return &promptSequence{prompts: warmupPrompts[modality], used: used}
}

func (s *promptSequence) next() string {
	base := s.prompts[s.count%len(s.prompts)]
	prompt := base
	for take := 2; slices.Contains(s.used, prompt); take++ {
		prompt = fmt.Sprintf("%s, take %d", base, take)
	}
	s.used, s.count = append(s.used, prompt), s.count+1
	return prompt
}

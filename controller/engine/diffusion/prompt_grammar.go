package diffusion

import (
	_ "embed"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"

	"sgl-diffusion-engine/campaign"
)

// Each line is "symbol: choice | choice", and a choice names other symbols in braces.
//
//go:embed prompts/grammar.txt
var grammarText string

var getGrammar = sync.OnceValue(func() map[string][]string {
	grammar := map[string][]string{}
	for line := range strings.Lines(grammarText) {
		symbol, choices, _ := strings.Cut(strings.TrimSpace(line), ": ")
		grammar[symbol] = append(grammar[symbol], strings.Split(choices, " | ")...)
	}
	return grammar
})

var symbolPattern = regexp.MustCompile(`\{(\w+)\}`)

func expandSymbol(random *rand.Rand, symbol string) string {
	choices := getGrammar()[symbol]
	return symbolPattern.ReplaceAllStringFunc(choices[random.IntN(len(choices))], func(inner string) string {
		return expandSymbol(random, strings.Trim(inner, "{}"))
	})
}

// composePrompt returns a random prompt that suits modality: one clause, and then details until it has minWordCount words.
func composePrompt(random *rand.Rand, modality campaign.Modality, minWordCount int) string {
	prompt := expandSymbol(random, string(modality))
	for len(strings.Fields(prompt)) < minWordCount {
		prompt += ", " + expandSymbol(random, string(modality)+"_detail")
	}
	return strings.ToUpper(prompt[:1]) + prompt[1:]
}

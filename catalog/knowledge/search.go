package knowledge

import (
	"cmp"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"unicode"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/worktree"
)

// Hit is a file that answers a query, with its best lines.
type Hit struct {
	Passage
	Score float64 `json:"score"`
}

const (
	maxTermCount = 12
	// Terms this many lines apart still count as one passage.
	nearby = 6
)

var stopWords = []string{"a", "an", "and", "do", "for", "how", "in", "is", "of", "on", "or", "the", "to", "what", "with"}

func splitTerms(query string) (terms []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }) {
		if len(word) > 1 && !slices.Contains(stopWords, word) && !slices.Contains(terms, word) {
			terms = append(terms, word)
		}
	}
	return terms
}

// document is the lines of one file that hold a term.
type document struct {
	lock   Lock
	path   string
	lines  []worktree.Match
	masks  []uint // the terms of each line
	counts [maxTermCount]float64
}

// Search ranks files by BM25, with more weight for terms in the path and for terms that stand close together.
// Without a source it covers all that are fetched.
func (l Library) Search(query, source string, limit int) ([]Hit, error) {
	terms := splitTerms(query)
	if len(terms) == 0 || len(terms) > maxTermCount {
		return nil, campaign.BadInput("a query needs from 1 to %d words, and this has %d", maxTermCount, len(terms))
	}
	locks := slices.DeleteFunc(l.Locks(), func(lock Lock) bool { return lock.Missing != "" })
	if source != "" {
		lock, err := l.requireLock(source)
		if err != nil {
			return nil, err
		}
		locks = []Lock{lock}
	}
	var documents []*document
	for _, lock := range locks {
		matches, err := l.getRepository(lock.Source).Grep(lock.Commit, terms, searched[lock.Source])
		if err != nil {
			return nil, err
		}
		documents = append(documents, groupMatches(lock, matches, terms)...)
	}
	var weights [maxTermCount]float64
	for term := range terms {
		holders := 0.0
		for _, d := range documents {
			holders += min(1, d.counts[term])
		}
		weights[term] = math.Log(2 + float64(len(documents))/(1+holders))
	}
	hits := []Hit{}
	for _, d := range documents {
		hits = append(hits, d.buildHit(terms, weights))
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(max(limit, 0), len(hits))], nil
}

func groupMatches(lock Lock, matches []worktree.Match, terms []string) (documents []*document) {
	for i, match := range matches {
		if i == 0 || match.Path != matches[i-1].Path {
			documents = append(documents, &document{lock: lock, path: match.Path})
		}
		d, lower := documents[len(documents)-1], strings.ToLower(match.Text)
		var mask uint
		for place, term := range terms {
			if strings.Contains(lower, term) {
				mask, d.counts[place] = mask|1<<place, d.counts[place]+1
			}
		}
		d.lines, d.masks = append(d.lines, match), append(d.masks, mask)
	}
	return documents
}

func (d *document) buildHit(terms []string, weights [maxTermCount]float64) Hit {
	const saturation = 2
	sumWeights := func(mask uint) (sum float64) {
		for ; mask != 0; mask &= mask - 1 {
			sum += weights[bits.TrailingZeros(mask)]
		}
		return sum
	}
	var score, densest float64
	for place, term := range terms {
		score += weights[place] * d.counts[place] / (d.counts[place] + saturation)
		if strings.Contains(strings.ToLower(d.path), term) {
			score += weights[place]
		}
	}
	var best []worktree.Match
	for i := range d.lines {
		end, mask := i, uint(0)
		for ; end < len(d.lines) && d.lines[end].Line < d.lines[i].Line+nearby; end++ {
			mask |= d.masks[end]
		}
		if density := sumWeights(mask) + sumWeights(d.masks[i])/2; density > densest || best == nil {
			densest, best = density, d.lines[i:min(end, i+3)]
		}
	}
	var text strings.Builder
	for _, match := range best {
		fmt.Fprintf(&text, "%d: %.200s\n", match.Line, strings.TrimSpace(match.Text))
	}
	return Hit{Passage{campaign.Citation{Source: d.lock.Source, Path: d.path}, d.lock.Commit, best[0].Line, text.String()}, math.Round(100*(score+densest)) / 100}
}

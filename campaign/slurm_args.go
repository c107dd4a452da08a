package campaign

import (
	"slices"
	"strconv"
	"strings"
)

// extractOption returns the values of one srun option in each of its spellings, and the other words.
// shortName is "" for an option that has none.
func extractOption(words []string, longName, shortName string) (values, remaining []string) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case i+1 < len(words) && (word == longName || shortName != "" && word == shortName):
			i++
			values = append(values, words[i])
		case strings.HasPrefix(word, longName+"="):
			values = append(values, word[len(longName)+1:])
		case shortName != "" && strings.HasPrefix(word, shortName):
			values = append(values, word[len(shortName):])
		default:
			remaining = append(remaining, word)
		}
	}
	return values, remaining
}

// getOption returns the last value of an option in Args, which is the one that srun uses, or "".
func (s Slurm) getOption(longName, shortName string) string {
	values, _ := extractOption(ConvertToStrings(s.Args), longName, shortName)
	if len(values) == 0 {
		return ""
	}
	return values[len(values)-1]
}

// getResourceName returns the name in an entry such as gpu:h100:2, gres/gpu=2 or cpu=4.
func getResourceName(entry string) string {
	entry = strings.TrimPrefix(strings.TrimPrefix(entry, "gres/"), "gres:")
	name, _, _ := strings.Cut(strings.ReplaceAll(entry, "=", ":"), ":")
	return name
}

// extractGres merges the entries of every --gres in Args, and returns the other words too.
// An option replaces the entries that earlier ones have for the same resource.
func (s Slurm) extractGres() (entries, remaining []string) {
	values, remaining := extractOption(ConvertToStrings(s.Args), "--gres", "")
	for _, value := range values {
		added := strings.Split(value, ",")
		entries = slices.DeleteFunc(entries, func(entry string) bool { return len(filterResource(added, getResourceName(entry))) > 0 })
		entries = append(entries, added...)
	}
	return entries, remaining
}

func filterResource(entries []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(entries), func(entry string) bool { return getResourceName(entry) != name })
}

// sumCounts adds the counts that end entries such as 2, h100:2 or gpu:h100. An entry without a count means 1.
func sumCounts(entries []string) (total int) {
	for _, entry := range entries {
		count, err := strconv.Atoi(entry[strings.LastIndexAny(entry, ":=")+1:])
		if err != nil {
			count = 1
		}
		total += count
	}
	return total
}

func (s Slurm) getListOption(longName, shortName string) []string {
	return strings.FieldsFunc(s.getOption(longName, shortName), func(r rune) bool { return r == ',' })
}

// CountGPUsInArgs returns how many GPUs Args request for a job of one node and one task, and whether they request any count.
func (s Slurm) CountGPUsInArgs() (gpuCount int, isSpecified bool) {
	gres, _ := s.extractGres()
	socketCount := max(1, sumCounts(s.getListOption("--sockets-per-node", "")))
	for _, request := range []struct {
		entries    []string
		multiplier int
	}{
		{filterResource(gres, "gpu"), 1},
		{filterResource(s.getListOption("--tres-per-task", ""), "gpu"), 1},
		{s.getListOption("--gpus", "-G"), 1},
		{s.getListOption("--gpus-per-node", ""), 1},
		{s.getListOption("--gpus-per-task", ""), 1},
		{s.getListOption("--gpus-per-socket", ""), socketCount},
	} {
		gpuCount = max(gpuCount, sumCounts(request.entries)*request.multiplier)
		isSpecified = isSpecified || len(request.entries) > 0
	}
	return gpuCount, isSpecified
}

// HasCPUsInArgs reports whether Args decide the job's CPU count. --exclusive does: it allocates all of the node's.
func (s Slurm) HasCPUsInArgs() bool {
	return s.getOption("--cpus-per-task", "-c") != "" || s.getOption("--cpus-per-gpu", "") != "" || s.getOption("--mincpus", "") != "" ||
		len(filterResource(s.getListOption("--tres-per-task", ""), "cpu")) > 0 || slices.Contains(s.Args, "--exclusive")
}

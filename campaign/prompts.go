package campaign

import (
	"encoding/json"
	"regexp"
	"strings"
)

var (
	columnName  = `["'*]*(prompts?|(input_?|positive_)?(text|prompt)(_en)?|captions?|descriptions?)["'*]*`
	otherColumn = `["']?[\w#:]*( \d+)?["']?`
	// tableHeader matches a first row in which one column is named as prompts are.
	tableHeader  = regexp.MustCompile(`(?i)^(` + otherColumn + ` ?[,;\t|] ?)*` + columnName + `( ?[,;\t|] ?` + otherColumn + `)*$`)
	missingValue = regexp.MustCompile(`(?i)^["']?(nan|null|none|#?n/a|<na>|\\N)["']?$|^[\s"',;|:-]+$`)
	lineBreak    = regexp.MustCompile(`\r\n|\r|\n`)
)

// ParsePrompts returns the non-empty lines of a prompt file. Among the first checkedCount, a table's header,
// a row of JSON or a spreadsheet's mark for a missing value is an error that names the line.
func ParsePrompts(data []byte, checkedCount int) ([]string, error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, err
	}
	var prompts []string
	for index, line := range lineBreak.Split(string(text), -1) {
		line = strings.TrimSpace(line)
		switch {
		case line == "":
			continue
		case len(prompts) >= checkedCount:
		case len(prompts) == 0 && tableHeader.MatchString(line):
			return nil, BadInput("line %d, %.80q, is the header of a table; the file must hold one prompt a line and nothing else", index+1, line)
		case missingValue.MatchString(line):
			return nil, BadInput("line %d, %.80q, is a missing value and not a prompt; remove the line", index+1, line)
		case isManifestRow(line):
			return nil, BadInput("line %d is a JSON request and not a prompt; give the file to the benchmark as --request-manifest", index+1)
		}
		prompts = append(prompts, line)
	}
	return prompts, nil
}

// isManifestRow tells a request from a prompt that is itself JSON, which some models take.
func isManifestRow(line string) bool {
	var row Params
	return json.Unmarshal([]byte(line), &row) == nil && row["prompt"] != nil
}

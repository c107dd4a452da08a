package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAppendTableAlignsAndEscapesCells(t *testing.T) {
	longName := strings.Repeat("long name ", 40) + "end"
	var r response
	r.appendTable([]string{"COUNT", "NAME", "CLASS"}, 1, [][]string{{"7", "a\x1b[1m", "x\ty"}, {"1000", "熊猫", longName}, {"1", "b", ""}})
	expected := "COUNT  NAME   CLASS\n    7  a\uFFFD[1m  x y\n 1000  熊猫   " + longName + "\n    1  b\n"
	assert.Equal(t, expected, r.text.String())
}

func TestAppendTableWithoutHeadersOrRows(t *testing.T) {
	var r response
	r.appendTable([]string{"NAME"}, 0, nil)
	r.appendTable(nil, 0, [][]string{{"a", "first\nsecond"}, {"bb", "last"}})
	assert.Equal(t, "a   first\n    second\nbb  last\n", r.text.String())
}

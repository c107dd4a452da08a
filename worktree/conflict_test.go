package worktree

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// describeSavedFiles maps "KIND PATH" to each saved file's content, link target or directory listing.
func (f fixture) describeSavedFiles() map[string]string {
	contents := map[string]string{}
	for _, file := range ListSavedFiles(f.worktreeDir) {
		key := string(file.Kind) + " " + file.Path
		require.NotContains(f, contents, key)
		contents[key] = f.runShell(f.worktreeDir, `p='`+file.SavedAs+`'; if [ -d "$p" ]; then ls "$p"; else readlink "$p" || cat "$p"; fi`)
	}
	return contents
}

// interruptHand stops Hand at a crash point.
func (f fixture) interruptHand(commit, crashPoint string) {
	require.PanicsWithValue(f, crashPoint, func() {
		_, _ = f.UpdateWorktree(f.worktreeDir, f.locked, commit, func(moment string) {
			if moment == crashPoint {
				panic(moment)
			}
		})
	})
}

func TestHandSavesWhatItCannotMerge(t *testing.T) {
	type saved = map[string]string
	for name, c := range map[string]struct {
		stack, agent string
		expected     saved
	}{
		"text":                  {`echo stack > text`, `echo mine > text`, saved{}},
		"binary":                {`printf '\0stack' > binary`, `printf '\0mine' > binary`, saved{"edited binary": "\x00mine"}},
		"added binary":          {`printf '\0stack' > 'n [1]'`, `printf '\0mine' > 'n [1]'`, saved{"edited n [1]": "\x00mine"}},
		"symlink":               {`ln -sf stack link`, `ln -sf mine link`, saved{"edited link": "mine"}},
		"symlink against file":  {`ln -s stack new`, `echo mine > new`, saved{"edited new": "mine"}},
		"file against symlink":  {`echo stack > new`, `ln -s mine new`, saved{"edited new": "mine"}},
		"stack deletes":         {`rm text`, `echo mine > text`, saved{"edited text": "mine"}},
		"agent deletes":         {`echo stack > text`, `rm text`, saved{"deleted text": ""}},
		"file against dir":      {`mkdir new; echo stack > new/x`, `echo mine > new`, saved{"edited new": "mine"}},
		"ignored file":          {`echo stack > pkg/x.log`, `echo mine > pkg/x.log; echo > y.log`, saved{"ignored pkg/x.log": "mine"}},
		"ignored file over dir": {`mkdir x.log; echo stack > x.log/y`, `echo mine > x.log`, saved{"ignored x.log": "mine"}},
		"ignored dir over file": {`echo stack > x.log`, `mkdir x.log; touch x.log/1 x.log/2`, saved{"ignored x.log": "1\n2"}},
		"ignored in former dir": {`rm -r pkg; echo stack > pkg`, `echo mine > pkg/x.log`, saved{"ignored pkg/x.log": "mine"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			stack := f.commitChange(c.stack)
			f.runShell(f.worktreeDir, c.agent)
			f.handTo(stack)
			assert.Equal(t, c.expected, f.describeSavedFiles())
			assert.Equal(t, stack, f.runShell(f.worktreeDir, "git rev-parse HEAD"))
		})
	}
}

func TestAnInterruptedHandLosesNothing(t *testing.T) {
	for _, crashPoint := range []string{"edits-set-aside", "edits-applied"} {
		t.Run(crashPoint, func(t *testing.T) {
			f := newFixture(t)
			stack := f.commitChange(`printf '\0stack' > binary; echo stack > x.log`)
			f.runShell(f.worktreeDir, `printf '\0mine' > binary; echo mine > x.log; echo mine > text`)
			f.interruptHand(stack, crashPoint)
			f.runShell(f.worktreeDir, `echo later > later`)
			assert.Equal(t, []string{"binary"}, f.handTo(stack))
			expected := map[string]string{"edited binary": "\x00mine", "ignored x.log": "mine", "edited later": "later"}
			assert.Equal(t, expected, f.describeSavedFiles())

			f.handTo(stack) // the claim was killed before its commit
			assert.Equal(t, expected, f.describeSavedFiles())
			assert.Equal(t, "mine\nstack", f.runShell(f.worktreeDir, "cat text x.log"))
			require.NoError(t, os.Remove(filepath.Join(f.worktreeDir, ListSavedFiles(f.worktreeDir)[0].SavedAs)))
			assert.Len(t, f.describeSavedFiles(), 2)
		})
	}
}

func TestCarrySavesTheEarlierStacksBinaryFile(t *testing.T) {
	earlier, f := newFixture(t), newFixture(t)
	stack := earlier.commitChange(`printf '\0carried' > binary`)
	f.handTo(f.commitChange(`printf '\0upstream' > binary`))
	conflicts, err := f.ApplyPreviousStack(f.worktreeDir, earlier.Repository, earlier.locked, stack)
	require.NoError(t, err)
	assert.Equal(t, []string{"binary"}, conflicts)
	assert.Equal(t, map[string]string{"edited binary": "\x00carried"}, f.describeSavedFiles())
}

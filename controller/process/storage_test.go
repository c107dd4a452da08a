package process

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFolderIsRemovedWhileItIsWrittenTo(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "objects")
	write := func(name int) error { return os.WriteFile(filepath.Join(dir, strconv.Itoa(name)), nil, 0o600) }
	require.NoError(t, os.Mkdir(dir, 0o700))
	for name := range 500 {
		require.NoError(t, write(name))
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		for name := 500; name < 5000; name++ {
			_ = write(name) // fails once the directory is gone
		}
	})
	assert.NoError(t, RemoveBusy(dir))
	writer.Wait()
	assert.NoDirExists(t, dir)
}

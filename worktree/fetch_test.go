package worktree

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sgl-diffusion-engine/campaign"
)

func TestAPasswordInAURLReachesTheServerAndNoProcessList(t *testing.T) {
	t.Setenv("GIT_ALLOW_PROTOCOL", "http")
	t.Setenv("no_proxy", "127.0.0.1")
	password := campaign.Digest([]byte(t.TempDir()))
	var arrived atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, sent, _ := r.BasicAuth()
		arrived.Store(sent == password)
		processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range processes {
			arguments, _ := os.ReadFile(path)
			assert.NotContains(t, string(arguments), password)
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer server.Close()
	_, err := Repository{filepath.Join(t.TempDir(), "clone")}.FetchOne(strings.Replace(server.URL, "://", "://user:"+password+"@", 1)+"/sglang.git", "HEAD")
	require.ErrorContains(t, err, "not found")
	assert.NotContains(t, err.Error(), password)
	assert.True(t, arrived.Load())
}

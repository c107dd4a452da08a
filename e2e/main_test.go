// Package e2e tests the built program through its public commands. Every campaign ends with an audit.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var binary string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	dir, err := os.MkdirTemp("", "sgl-e2e-")
	if err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(dir)
	// No test may fetch the default sources of knowledge from the network.
	if err := os.Setenv("GIT_ALLOW_PROTOCOL", "file"); err != nil {
		fmt.Println(err)
		return 1
	}
	binary = filepath.Join(dir, "sgl-diffusion-engine")
	if output, err := exec.Command("go", "build", "-o", binary, "../cmd/sgl-diffusion-engine").CombinedOutput(); err != nil {
		fmt.Printf("%s%v\n", output, err)
		return 1
	}
	return m.Run()
}

// skipWithout skips a test whose tool is missing. In CI that is a failure.
func skipWithout(t testing.TB, present bool, what string) {
	t.Helper()
	if present {
		return
	}
	if os.Getenv("SGL_REQUIRE_ALL") != "" {
		t.Fatalf("this test needs %s", what)
	}
	t.Skipf("skipped: it needs %s", what)
}

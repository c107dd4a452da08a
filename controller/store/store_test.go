package store

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"sgl-diffusion-engine/campaign"
)

func launched(t *testing.T) Store {
	t.Helper()
	s, searchConfig := Store{t.TempDir()}, campaign.NewDefaultSearchConfig()
	searchConfig.Target = 2
	_, err := s.Append(0, campaign.Launched{SearchConfig: searchConfig, LaunchConfig: campaign.LaunchConfig{Workload: campaign.Workload{Requests: []campaign.Params{{}}}}})
	require.NoError(t, err)
	return s
}

func TestEventsAreCommittedTogetherOrNotAtAll(t *testing.T) {
	s := launched(t)
	_, err := s.Append(1, campaign.BlockStarted{Plans: []campaign.RunPlan{{}}}, campaign.RunSealed{Run: "r0009"})
	require.ErrorContains(t, err, "r0009 is not active")
	_, err = s.Append(0, campaign.BlockStarted{Plans: []campaign.RunPlan{{}}})
	require.ErrorIs(t, err, ErrStale)
	state, entries, err := s.ReadLedger()
	require.NoError(t, err)
	assert.Len(t, entries, 1)
	assert.Empty(t, state.Runs)
}

func TestALaterFormatIsRefused(t *testing.T) {
	s := launched(t)
	require.NoError(t, s.withDatabase(true, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(headBucket).Put(formatKey, []byte("99")) })
	}))
	_, err := s.Load()
	assert.ErrorContains(t, err, `has format "99"`)
}

func TestPanicOutsideBboltIsAnInternalError(t *testing.T) {
	var missing *campaign.State
	for expected, raisePanic := range map[string]func(){
		"unknown phase":           func() { panic("unknown phase") },
		"nil pointer dereference": func() { missing.Seq++ },
		"negative Repeat count":   func() { t.Log(strings.Repeat("x", -len(File))) },
	} {
		s := launched(t)
		err := s.withDatabase(true, func(db *bbolt.DB) error {
			return db.Update(func(tx *bbolt.Tx) error {
				require.NoError(t, tx.DeleteBucket(headBucket))
				raisePanic()
				return nil
			})
		})
		assert.NotErrorIs(t, err, ErrDamaged)
		assert.Regexp(t, `^internal error: panic in .*\(store_test.go:\d+\): .*`+expected+`; campaign.db is unchanged$`, err.Error())
		state, err := s.Load()
		require.NoError(t, err)
		assert.Equal(t, 1, state.Seq)
	}
}

func TestPanicAfterCommitReportsTheCommit(t *testing.T) {
	err := launched(t).withDatabase(true, func(db *bbolt.DB) error {
		require.NoError(t, db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(headBucket).Put([]byte("other"), nil) }))
		panic("after the commit")
	})
	assert.ErrorContains(t, err, "after the commit; the transaction was already committed")
}

func TestPanicInBboltIsDamage(t *testing.T) {
	s := launched(t)
	data, err := os.ReadFile(s.getPath(File))
	require.NoError(t, err)
	clear(data[2*os.Getpagesize():]) // every page but the two meta pages
	require.NoError(t, os.WriteFile(s.getPath(File), data, 0o600))
	_, err = s.Load()
	assert.ErrorIs(t, err, ErrDamaged)
}

func TestMemoryFaultIsDamage(t *testing.T) {
	page, err := syscall.Mmap(-1, 0, os.Getpagesize(), syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { require.NoError(t, syscall.Munmap(page)) }()
	err = launched(t).withDatabase(false, func(*bbolt.DB) error { return fmt.Errorf("read %d", page[0]) })
	assert.ErrorIs(t, err, ErrDamaged)
}

package store

import (
	"fmt"

	"go.etcd.io/bbolt"

	"sgl-diffusion-engine/campaign"
)

// migrateState replays the ledger of an earlier format, whose events campaign.DecodeEvent upgrades.
// Reading changes nothing on disk. The next commit stores the state in the current format, and leaves the entries as they are.
func migrateState(tx *bbolt.Tx) (state campaign.State, err error) {
	entries, err := readEntries(tx, countEntries(tx))
	if err != nil {
		return state, err
	}
	for _, entry := range entries {
		if state, err = entry.ApplyTo(state); err != nil {
			return state, fmt.Errorf("migrating ledger entry %d to format %d: %w", entry.Seq, Format, err)
		}
	}
	return state, nil
}

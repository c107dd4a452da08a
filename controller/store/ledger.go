package store

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"sgl-diffusion-engine/campaign"
)

// Entry is one event as the ledger holds it.
type Entry struct {
	Seq  int             `json:"seq"`
	At   time.Time       `json:"at"`
	Kind string          `json:"kind"`
	Data json.RawMessage `json:"data"`
}

// Event decodes the entry.
func (e Entry) Event() (campaign.Event, error) { return campaign.DecodeEvent(e.Kind, e.Data) }

// ApplyTo returns the state after the entry's event.
func (e Entry) ApplyTo(state campaign.State) (campaign.State, error) {
	event, err := e.Event()
	if err != nil {
		return state, err
	}
	return campaign.Apply(state, event, e.At)
}

// digestLength is the length of a stored entry's prefix: the digest of the entry and of all entries before it.
const digestLength = 64

func computeChainDigest(tip, data []byte) string { return campaign.Digest(tip, data) }

func encodeEntryKey(seq int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(seq)) }

func (e Entry) encodeChained(tip []byte) []byte {
	data := campaign.JSON(e)
	return slices.Concat([]byte(computeChainDigest(tip, data)), data)
}

func decodeChained(tip, stored []byte, seq int) (entry Entry, newTip []byte, err error) {
	if len(stored) < digestLength || computeChainDigest(tip, stored[digestLength:]) != string(stored[:digestLength]) {
		return entry, nil, fmt.Errorf("ledger entry %d changed after it was stored", seq)
	}
	err = json.Unmarshal(stored[digestLength:], &entry)
	return entry, stored[:digestLength], err
}

// ReadLedger returns the state with the entries that led to it. At an entry that changed, it returns those before it.
func (s Store) ReadLedger() (state campaign.State, entries []Entry, err error) {
	err = s.viewDatabase(func(tx *bbolt.Tx) (err error) {
		if state, err = readState(tx); err != nil || state.Seq == 0 {
			return err
		}
		entries, err = readEntries(tx, state.Seq)
		return err
	})
	return state, entries, err
}

func countEntries(tx *bbolt.Tx) int {
	if key, _ := tx.Bucket(ledgerBucket).Cursor().Last(); len(key) == len(encodeEntryKey(0)) {
		return int(binary.BigEndian.Uint64(key))
	}
	return 0
}

// readEntries checks the hash chain of the first count entries, which must end at the head's tip.
func readEntries(tx *bbolt.Tx, count int) (entries []Entry, err error) {
	var tip []byte
	for seq := 1; seq <= count; seq++ {
		var entry Entry
		if entry, tip, err = decodeChained(tip, tx.Bucket(ledgerBucket).Get(encodeEntryKey(seq)), seq); err != nil {
			return entries, newDamagedError(err)
		}
		entries = append(entries, entry)
	}
	if !slices.Equal(tip, tx.Bucket(headBucket).Get(tipKey)) {
		return entries, newDamagedError("the ledger was rewritten: its last digest differs from the state's")
	}
	return entries, nil
}

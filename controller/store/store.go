// Package store keeps a campaign's state and its append-only ledger in one bbolt file, changed in one transaction.
package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"sgl-diffusion-engine/campaign"
	"sgl-diffusion-engine/controller/process"
)

// File is the database's name in a campaign's directory.
const File = "campaign.db"

// Format is the version of the database and of the events in it. A commit to a database of an earlier format raises it.
const Format = 2

var (
	headBucket, ledgerBucket             = []byte("head"), []byte("ledger")
	formatKey, stateKey, sealKey, tipKey = []byte("format"), []byte("state"), []byte("seal"), []byte("tip")
	sizeKey                              = []byte("size")
)

// ErrStale says that the campaign changed after the state that the events were decided on.
var ErrStale = errors.New("another command changed the campaign concurrently; repeat this command")

// Store is the database of the campaign in Dir. It is open only during a transaction, so commands need no daemon.
type Store struct{ Dir string }

func (s Store) getPath(name string) string { return filepath.Join(s.Dir, name) }

// withDatabase opens the database, calls body and closes it.
func (s Store) withDatabase(write bool, body func(*bbolt.DB) error) (err error) {
	// bbolt follows the offsets in a damaged file without checking them.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	isCommitted := false
	defer func() {
		if value := recover(); value != nil {
			err = convertPanic(value, isCommitted)
		}
	}()
	db, err := bbolt.Open(s.getPath(File), 0o600, &bbolt.Options{Timeout: time.Minute, ReadOnly: !write})
	if _, ofSystem := errors.AsType[syscall.Errno](err); ofSystem || errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("opening %s: %w", File, err)
	}
	if err != nil {
		return newDamagedError(err)
	}
	defer db.Close()
	defer func() {
		stats := db.Stats()
		isCommitted = stats.TxStats.GetWrite() > 0 // only a commit writes pages
	}()
	return body(db)
}

// viewDatabase runs body in a read transaction, unless the database is missing or empty.
func (s Store) viewDatabase(body func(*bbolt.Tx) error) error {
	if info, err := os.Stat(s.getPath(File)); errors.Is(err, os.ErrNotExist) || err == nil && info.Size() == 0 {
		return s.checkMirror(0)
	}
	return s.withDatabase(false, func(db *bbolt.DB) error {
		return db.View(func(tx *bbolt.Tx) error { return cmp.Or(body(tx), s.checkMirror(getLedgerSize(tx))) })
	})
}

// Load returns the current state. Its Seq is 0 if nothing was launched.
func (s Store) Load() (state campaign.State, err error) {
	if err := s.checkHost(); err != nil {
		return state, err
	}
	err = s.viewDatabase(func(tx *bbolt.Tx) (err error) {
		state, err = readState(tx)
		return err
	})
	return state, err
}

// checkHead returns the database's format, after checking the snapshot of the state against its digest. It is 0 for an empty database.
func checkHead(tx *bbolt.Tx) (format int, err error) {
	head := tx.Bucket(headBucket)
	if head == nil {
		return 0, nil
	}
	format, _ = strconv.Atoi(string(head.Get(formatKey))) // 0 on error
	if format < 1 || format > Format {
		return 0, fmt.Errorf("%s has format %q, and this program reads 1 to %d; use the release that wrote it, or a later one", File, head.Get(formatKey), Format)
	}
	if computeChainDigest(head.Get(tipKey), head.Get(stateKey)) != string(head.Get(sealKey)) {
		return 0, newDamagedError("the state in " + File + " changed after it was stored")
	}
	return format, nil
}

func readState(tx *bbolt.Tx) (state campaign.State, err error) {
	switch format, err := checkHead(tx); {
	case err != nil || format == 0:
		return state, err
	case format < Format:
		return migrateState(tx)
	}
	err = json.Unmarshal(tx.Bucket(headBucket).Get(stateKey), &state)
	return state, err
}

// Version identifies the state of a campaign.
type Version struct {
	Seq int `json:"seq"`
	// Tip is the digest of the whole ledger.
	Tip string `json:"tip"`
}

// ReadVersion makes the checks of Load, and does not decode the state. Its Seq is 0 if nothing was launched.
func (s Store) ReadVersion() (version Version, err error) {
	if err := s.checkHost(); err != nil {
		return version, err
	}
	err = s.viewDatabase(func(tx *bbolt.Tx) error {
		format, err := checkHead(tx)
		if format > 0 {
			version = Version{countEntries(tx), string(tx.Bucket(headBucket).Get(tipKey))}
		}
		return err
	})
	return version, err
}

// Append commits events that were decided on the state with that Seq: all of them, or none.
func (s Store) Append(seq int, events ...campaign.Event) (state campaign.State, err error) {
	var entries []Entry
	for i, event := range events {
		entries = append(entries, Entry{Seq: seq + 1 + i, At: time.Now().UTC(), Kind: campaign.GetEventKind(event), Data: campaign.JSON(event)})
	}
	s.HoldHost()
	err = s.withDatabase(true, func(db *bbolt.DB) error {
		var mirrored int64
		if err := db.Update(func(tx *bbolt.Tx) error {
			if state, err = readState(tx); err != nil {
				return err
			}
			mirrored = getLedgerSize(tx)
			if state.Seq != seq {
				return ErrStale
			}
			state, err = writeEntries(tx, state, entries)
			return err
		}); err != nil {
			return err
		}
		process.CrashPoint("after-commit")
		// The events stand even if this fails, and the next commit makes up for it.
		_ = db.View(func(tx *bbolt.Tx) error { return s.updateMirror(tx, seq, mirrored) })
		return nil
	})
	return state, err
}

func writeEntries(tx *bbolt.Tx, state campaign.State, entries []Entry) (campaign.State, error) {
	head, err := tx.CreateBucketIfNotExists(headBucket)
	if err != nil {
		return state, err
	}
	ledger, err := tx.CreateBucketIfNotExists(ledgerBucket)
	if err != nil {
		return state, err
	}
	tip, size := head.Get(tipKey), getLedgerSize(tx)
	for _, entry := range entries {
		// Applying the stored form makes this state the one that a replay gives.
		if state, err = entry.ApplyTo(state); err != nil {
			return state, err
		}
		stored := entry.encodeChained(tip)
		if err := ledger.Put(encodeEntryKey(entry.Seq), stored); err != nil {
			return state, err
		}
		tip, size = stored[:digestLength], size+int64(len(stored))+1
	}
	data := campaign.JSON(state)
	return state, errors.Join(
		head.Put(formatKey, []byte(strconv.Itoa(Format))), head.Put(tipKey, tip), head.Put(sizeKey, strconv.AppendInt(nil, size, 10)),
		head.Put(stateKey, data), head.Put(sealKey, []byte(computeChainDigest(tip, data))))
}

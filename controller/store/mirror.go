package store

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/renameio/v2"
	"go.etcd.io/bbolt"

	"sgl-diffusion-engine/campaign"
)

// MirrorFile holds the ledger's entries again, one per line, so that a damaged database can be rebuilt.
// It is written after each commit, so it may lag the database and never leads it.
const MirrorFile = "ledger.mirror"

// ErrDamaged marks a database that Repair can rebuild.
var ErrDamaged = errors.New(File + " is damaged")

func newDamagedError(cause any) error {
	return fmt.Errorf("%w: %v. doctor --repair rebuilds it from %s", ErrDamaged, cause, MirrorFile)
}

func (s Store) getMirrorSize() int64 {
	info, err := os.Stat(s.getPath(MirrorFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// checkMirror notices a database that has lost commits, as bbolt's does in silence when its newest root is damaged.
func (s Store) checkMirror(ledgerSize int64) error {
	if s.getMirrorSize() > ledgerSize {
		return newDamagedError("it has fewer ledger entries than " + MirrorFile)
	}
	return nil
}

// getLedgerSize returns the size in bytes of a mirror that is up to date.
func getLedgerSize(tx *bbolt.Tx) (size int64) {
	if head := tx.Bucket(headBucket); head != nil {
		size, _ = strconv.ParseInt(string(head.Get(sizeKey)), 10, 64) // 0 before the first entry
	}
	return size
}

// updateMirror adds the entries after seq, which start at offset, or all of them if the mirror lagged.
func (s Store) updateMirror(tx *bbolt.Tx, seq int, offset int64) error {
	if s.getMirrorSize() != offset {
		seq = 0
	}
	var lines []byte
	cursor := tx.Bucket(ledgerBucket).Cursor()
	for key, stored := cursor.Seek(encodeEntryKey(seq + 1)); key != nil; key, stored = cursor.Next() {
		lines = append(append(lines, stored...), '\n')
	}
	if seq == 0 {
		return renameio.WriteFile(s.getPath(MirrorFile), lines, 0o600, renameio.WithTempDir(s.Dir))
	}
	file, err := os.OpenFile(s.getPath(MirrorFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Sync(), file.Close())
}

// Repair rebuilds a damaged database from the mirror, and keeps the damaged file under the name that it returns.
// It returns "" if the database is intact.
func (s Store) Repair() (kept string, err error) {
	if _, _, err := s.ReadLedger(); !errors.Is(err, ErrDamaged) {
		return "", err
	}
	lines, err := os.ReadFile(s.getPath(MirrorFile))
	if err != nil {
		return "", fmt.Errorf("cannot read %s, so restore the campaign directory from a backup: %w", MirrorFile, err)
	}
	var entries []Entry
	var tip []byte
	for line := range bytes.Lines(lines[:bytes.LastIndexByte(lines, '\n')+1]) {
		var entry Entry
		if entry, tip, err = decodeChained(tip, line[:len(line)-1], len(entries)+1); err != nil {
			return "", fmt.Errorf("%s is damaged too, so restore the campaign directory from a backup: %w", MirrorFile, err)
		}
		entries = append(entries, entry)
	}
	temporaryDir, err := os.MkdirTemp(s.Dir, ".repair-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(temporaryDir)
	if err := (Store{temporaryDir}).withDatabase(true, func(db *bbolt.DB) error {
		return db.Update(func(tx *bbolt.Tx) error {
			_, err := writeEntries(tx, campaign.State{}, entries)
			return err
		})
	}); err != nil {
		return "", err
	}
	kept = s.getPath(File + ".damaged-" + time.Now().UTC().Format("20060102-150405.000"))
	if err := os.Link(s.getPath(File), kept); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	return kept, os.Rename(filepath.Join(temporaryDir, File), s.getPath(File))
}
